"""What the service keeps in DynamoDB and S3, and the keys that it is kept under."""
