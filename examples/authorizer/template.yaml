AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: An HTTP API whose routes need a Onetime session.

Parameters:
  OnetimeUrl:
    Type: String
    Description: The Onetime stack's `Url` output.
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
    Timeout: 10

Resources:
  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      Auth:
        DefaultAuthorizer: Sessions
        Authorizers:
          Sessions:
            FunctionArn: !GetAtt Authorizer.Arn
            EnableFunctionDefaultPermissions: true
            AuthorizerPayloadFormatVersion: "2.0"
            EnableSimpleResponses: true
            Identity: { Headers: [Authorization], ReauthorizeEvery: 60 }

  Authorizer:
    Type: AWS::Serverless::Function
    Properties:
      Handler: authorizer.authorize
      Environment:
        Variables:
          ONETIME_URL: !Ref OnetimeUrl

  Hello:
    Type: AWS::Serverless::Function
    Properties:
      Handler: authorizer.hello
      Events:
        Get:
          Type: HttpApi
          Properties: { ApiId: !Ref Api, Method: GET, Path: /hello }

Outputs:
  ApiId: { Value: !Ref Api }
