import json

from sennit.service import layout

# Names that only have to be unique within their parent resource, and names of other resources.
NOT_ITS_OWN_NAME = {
    "AWS::ApiGateway::Authorizer": {"Name"},
    "AWS::CloudWatch::Alarm": {"MetricName"},
    "AWS::Events::Rule": {"EventBusName"},
    "AWS::IAM::Policy": {"PolicyName"},
    "AWS::Lambda::EventSourceMapping": {"FunctionName"},
    "AWS::Lambda::Permission": {"FunctionName"},
}


def physical_names(template):
    """CloudFormation makes a name that is left out from the stack's, except for a layer."""
    names = {
        (resource["Type"], template.text(value))
        for resource in template.resources.values()
        for key, value in resource.get("Properties", {}).items()
        if key.endswith("Name")
        and key not in NOT_ITS_OWN_NAME.get(resource["Type"], ())
        and resource["Type"].startswith("AWS::")
    }
    layers = template.all("Lambda::LayerVersion").items()
    return names | {(layer["Type"], layer["Properties"].get("LayerName", name)) for name, layer in layers}


def test_two_stages_share_no_name_and_export_nothing(template, variant):
    assert ("AWS::DynamoDB::Table", "sennit-dev") in physical_names(template)
    assert physical_names(template) & physical_names(variant) == set()
    for stage in (template, variant):
        assert not any("Export" in output for output in stage.document["Outputs"].values())
        assert "Fn::ImportValue" not in json.dumps(stage.document)


def test_destroying_even_a_disposable_stage_leaves_the_regions_logging_role(variant):
    account = variant.only("ApiGateway::Account")
    role = variant.resources[account["Properties"]["CloudWatchRoleArn"]["Fn::GetAtt"][0]]
    assert (account["DeletionPolicy"], role["DeletionPolicy"]) == ("Retain", "Retain")
    assert "RoleName" not in role["Properties"]  # It would be in the way of the next deploy.


def test_a_first_deploy_neither_sets_nor_needs_the_regions_logging_role(template, variant):
    assert not template.all("ApiGateway::Account")
    assert "AccessLogSetting" not in template.only("ApiGateway::Stage")["Properties"]
    asked = variant.only("ApiGateway::Stage")
    assert "AccessLogSetting" in asked["Properties"]
    assert variant.all("ApiGateway::Account").keys() <= set(asked["DependsOn"])


def test_only_functions_that_run_agents_join_the_vpc(template, variant):
    vpc = {"SubnetIds": ["subnet-0123456789abcdef0", "subnet-89abcdef"], "SecurityGroupIds": ["sg-01234567"]}
    for spec in layout.FUNCTIONS.values():
        assert variant.function(spec.handler)["Properties"].get("VpcConfig") == (
            vpc if spec.runs_agents else None
        )
        assert ("ec2:CreateNetworkInterface" in variant.rights(spec.handler)) == spec.runs_agents
        assert "VpcConfig" not in template.function(spec.handler)["Properties"]


def test_tools_are_denied_what_lambda_needs_to_join_the_vpc(variant):
    policies = [item["Properties"]["PolicyDocument"] for item in variant.all("IAM::Policy").values()]
    (denial,) = (s for policy in policies for s in policy["Statement"] if s["Effect"] == "Deny")
    allowed = [action for action in variant.rights(layout.FUNCTIONS["worker"].handler) if "ec2:" in action]
    assert set(denial["Action"]) == {action for action in allowed if ":Describe" not in action}
    assert denial["Condition"] == {"Null": {"lambda:SourceFunctionArn": "false"}}
