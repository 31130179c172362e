import pytest

from sennit.service.settings import SettingsError, load_settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[api]\ndomain = "agents.example.com"', "api: domain needs certificate"),
        ('[api]\ndomain = "https://agents.example.com/v1"', "api.domain: .* no https://, port or path"),
        ('[api]\ncertificate = "arn:aws:iam::111122223333:server-certificate/a"', "a certificate in ACM"),
        ('[api]\nweb_acl = "arn:aws:wafv2:us-east-1:111122223333:global/webacl/a/b"', "a regional web ACL"),
        ('[api]\nroutes = "routes.py"', "api.routes: .* a module's name"),
        ('[alarms]\nnotify = "ops"', "alarms.notify: .* an email address"),
        ('[alarms]\nnotify = "arn:aws:sns:eu-west-1:111122223333:a.fifo"', "a standard SNS topic"),
        ('[vpc]\nsubnets = ["subnet-01234567"]', "vpc.security_groups: is required"),
        ('[vpc]\nsubnets = []\nsecurity_groups = ["sg-01234567"]', "vpc.subnets: .* at least 1"),
        ('[vpc]\nsubnets = ["vpc-01234567"]\nsecurity_groups = ["sg-01234567"]', "a subnet's id"),
        ('[vpc]\nsubnets = ["subnet-01234567"]\nsecurity_groups = ["default"]', "a security group's id"),
    ],
)
def test_a_mistake_is_named_before_anything_is_deployed(tmp_path, text, message):
    (path := tmp_path / "sennit.toml").write_text(text)
    with pytest.raises(SettingsError, match=message):
        load_settings(path)
