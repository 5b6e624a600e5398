AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Sends Onetime's SMS through a domestic gateway.

Parameters:
  GatewayUrl:
    Type: String
    AllowedPattern: https://.+
  GatewaySecretArn:
    Type: String
    Description: A secret whose JSON is the body of the gateway's token request.

Resources:
  SendSms:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.13 # It comes with botocore and urllib3.
      Architectures: [arm64]
      CodeUri: .
      Handler: gateway.handler
      MemorySize: 512
      Timeout: 5
      Environment:
        Variables:
          GATEWAY_URL: !Ref GatewayUrl
          GATEWAY_SECRET: !Ref GatewaySecretArn
      Policies:
        - AWSSecretsManagerGetSecretValuePolicy: { SecretArn: !Ref GatewaySecretArn }

Outputs:
  SmsFunctionArn:
    Description: Pass this to Onetime's parameter of the same name.
    Value: !GetAtt SendSms.Arn
