"""template.yaml, built and deployed by SAM to ministack with IAM enforced."""

import subprocess

import httpx
import pytest

from onetime_tools import project
from onetime_tools.contributors.bench import programs
from tests.deployment.world import PATIENCE, DeployedWorld
from tests.support.receiver import receiving_over_tls

# ministack cannot attach a WAF to an API.
PARAMETERS = (
    "Waf=false SmsCountries=KR EmailSender=verify@example.com "
    "PublicSignUp=true SmsDeliveryLogs=create PasswordMemoryMb=512 PasskeyDomain=localhost"
)


@pytest.fixture(scope="package")
def deployed(tmp_path_factory):
    built = tmp_path_factory.mktemp("build")
    with (
        receiving_over_tls(tmp_path_factory.mktemp("tls")) as (receiver, certificate),
        programs.ministack(enforce_iam=True, trusting=certificate) as endpoint,
        httpx.Client(timeout=PATIENCE) as http,
    ):
        programs.build(built, endpoint)
        deploy = ["deploy", "--template-file", built / "template.yaml", "--no-confirm-changeset"]
        deploy += [
            "--config-file",
            project.ROOT / "samconfig.toml",
            "--parameter-overrides",
            'AppName="My Shop"',
            *PARAMETERS.split(),
            f"WebhookUrl={receiver.url}",
        ]
        subprocess.run([*programs.SAM, *deploy], env=programs.environment(endpoint), check=True)
        yield DeployedWorld(endpoint, http, built, receiver)
