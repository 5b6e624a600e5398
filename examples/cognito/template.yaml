AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Cognito's custom-auth triggers, which text a login code through Onetime.

Parameters:
  OnetimeUrl:
    Type: String
    Description: The Onetime stack's `Url` output.
  KeySecretArn:
    Type: String
    Description: A secret whose whole text is a Onetime key with the scope `codes`.
  UserPoolArn:
    Type: String
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [!Ref Architecture]
    CodeUri: .
    MemorySize: 1024
    Timeout: 15 # Longer than Cognito waits, so that a slow try is repeated and does not fail.
    Environment:
      Variables:
        ONETIME_URL: !Ref OnetimeUrl
        KEY_SECRET: !Ref KeySecretArn

Resources:
  Define:
    Type: AWS::Serverless::Function
    Properties:
      Handler: triggers.define
  DefinePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Define
      Action: lambda:InvokeFunction
      Principal: cognito-idp.amazonaws.com
      SourceArn: !Ref UserPoolArn

  Create:
    Type: AWS::Serverless::Function
    Properties:
      Handler: triggers.create
      Policies:
        - AWSSecretsManagerGetSecretValuePolicy: { SecretArn: !Ref KeySecretArn }
  CreatePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Create
      Action: lambda:InvokeFunction
      Principal: cognito-idp.amazonaws.com
      SourceArn: !Ref UserPoolArn

  Verify:
    Type: AWS::Serverless::Function
    Properties:
      Handler: triggers.verify
      Policies:
        - AWSSecretsManagerGetSecretValuePolicy: { SecretArn: !Ref KeySecretArn }
  VerifyPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Verify
      Action: lambda:InvokeFunction
      Principal: cognito-idp.amazonaws.com
      SourceArn: !Ref UserPoolArn

Outputs:
  DefineAuthChallenge: { Value: !GetAtt Define.Arn }
  CreateAuthChallenge: { Value: !GetAtt Create.Arn }
  VerifyAuthChallengeResponse: { Value: !GetAtt Verify.Arn }
