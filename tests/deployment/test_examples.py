"""The examples that run in Lambda, built and deployed by SAM beside the stack."""

import json
import platform
import subprocess

import pytest

from onetime_tools import project
from onetime_tools.contributors.bench import programs
from tests.support.command import run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("deployed")]


def deploy_example(deployed, name, built, **parameters):
    """Return its outputs."""
    parameters["Architecture"] = platform.machine().replace("aarch64", "arm64")
    overrides = ["--parameter-overrides", *(f"{n}={value}" for n, value in parameters.items())]
    deploying = ["deploy", "--template-file", built / "template.yaml", "--stack-name", name]
    deploying += ["--resolve-s3", "--capabilities", "CAPABILITY_IAM"]
    for step in (["build", "--build-dir", built], deploying):
        subprocess.run(
            [*programs.SAM, *step, *overrides],
            cwd=project.ROOT / "examples" / name,
            env=programs.environment(deployed.endpoint),
            check=True,
        )
    (stack,) = deployed.aws("cloudformation").describe_stacks(StackName=name)["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}


def test_a_cognito_user_logs_in_with_a_texted_code(deployed, tmp_path):
    cognito, phone = deployed.aws("cognito-idp"), "+821099990077"
    making = ["keys", "create", "cognito", "--scope", "codes", "--stack", "onetime", "--json"]
    key = json.loads(run(*making, env=programs.environment(deployed.endpoint)).stdout)["key"]
    secret = deployed.aws("secretsmanager").create_secret(Name="cognito", SecretString=key)["ARN"]
    pool = cognito.create_user_pool(PoolName="users")["UserPool"]
    given = {"OnetimeUrl": deployed.url, "KeySecretArn": secret, "UserPoolArn": pool["Arn"]}
    triggers = deploy_example(deployed, "cognito", tmp_path, **given)
    cognito.update_user_pool(UserPoolId=pool["Id"], LambdaConfig=triggers)
    app = cognito.create_user_pool_client(
        UserPoolId=pool["Id"], ClientName="app", ExplicitAuthFlows=["ALLOW_CUSTOM_AUTH"]
    )["UserPoolClient"]["ClientId"]
    attributes = {"phone_number": phone, "phone_number_verified": "true"}
    kim = {"UserPoolId": pool["Id"], "Username": "kim"}
    listed = [{"Name": name, "Value": value} for name, value in attributes.items()]
    cognito.admin_create_user(**kim, UserAttributes=listed, MessageAction="SUPPRESS")
    cognito.admin_set_user_password(**kim, Password="Aa1!" * 4, Permanent=True)

    def answer(step, text):
        return cognito.respond_to_auth_challenge(
            ClientId=app,
            ChallengeName=step["ChallengeName"],
            Session=step["Session"],
            ChallengeResponses={"USERNAME": "kim", "ANSWER": text},
        )

    start = cognito.initiate_auth(
        ClientId=app, AuthFlow="CUSTOM_AUTH", AuthParameters={"USERNAME": "kim"}
    )
    after_a_typo = answer(answer(start, "send"), "00000")
    (sms,) = deployed.messages(phone)

    assert after_a_typo["ChallengeParameters"]["step"] == "code"
    assert answer(after_a_typo, sms["code"])["AuthenticationResult"]["AccessToken"]


def test_the_authorizers_package_verifies_a_session(deployed, served, tmp_path):
    """ministack makes no routes for SAM's HTTP API, so this calls the functions as one would.

    They trust a local stack, since a stack on ministack names a URL on AWS as its issuer.
    """
    deploy_example(deployed, "authorizer", tmp_path, OnetimeUrl=served.stack.url)
    account = served.account().rpartition("/")[2]

    def invoke(resource, event):
        found = deployed.aws("cloudformation").describe_stack_resource(
            StackName="authorizer", LogicalResourceId=resource
        )
        name = found["StackResourceDetail"]["PhysicalResourceId"]
        answer = deployed.aws("lambda").invoke(FunctionName=name, Payload=json.dumps(event))
        return json.load(answer["Payload"])

    admitted, refused = (
        invoke("Authorizer", {"headers": {"authorization": f"Bearer {token}"}})
        for token in (served.log_in()["token"], served.proof())
    )

    routed = {"requestContext": {"authorizer": {"lambda": admitted["context"]}}}
    assert (invoke("Hello", routed), refused) == ({"hello": account}, {"isAuthorized": False})
