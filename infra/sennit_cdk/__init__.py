"""The CDK stack, one construct a file. `bundle` builds what its functions run."""
