AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Onetime, a verification service.

Parameters:
  AppName:
    Type: String
    Default: Onetime
    AllowedPattern: "[^\\x00-\\x1f]{1,60}"
    Description: The name that people see in messages.
  PublicUrl:
    Type: String
    Default: ""
    AllowedPattern: "(https://[a-z0-9.-]+(/[A-Za-z0-9_.-]+)*)?"
    Description: Where people reach the API, with no final slash. Empty for API Gateway's own URL.
  AllowedOrigins:
    Type: String
    Default: ""
    AllowedPattern: "(([*]|[a-z][a-z0-9.+-]*://[a-z0-9*.:-]+)(, ?|$))*"
    Description: Origins that may call the API or be returned to, with commas between. A * matches anything.
  Accounts:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Accounts, with logins, sessions and recovery. Turning a feature off deletes no data.
  Links:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: E-mail links for your own users. Accounts keep their links without it.
  RedeemCodes:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Campaigns and their redeem codes.
  TwilioVerify:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: The routes that Twilio Verify's clients call.
  EmailSender:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9._+-]+@[A-Za-z0-9.-]+)?"
    Description: The From address, verified in SES in this region. Empty turns e-mail off.
  BrandSenders:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9._+-]+@[A-Za-z0-9.-]+(,|$))*"
    Description: The From addresses of the policy's brands, with commas between. `onetime deploy` sets it.
  SmsCountries:
    Type: String
    Default: ""
    AllowedPattern: "([A-Z]{2}(, ?[A-Z]{2})*)?"
    Description: Where messages to phones may go, such as KR,US,PR. National numbers use the first.
  SmsRegion:
    Type: String
    Default: ""
    AllowedPattern: "([a-z]+(-[a-z]+)+-[0-9]+)?"
    Description: The region whose SNS sends SMS. Empty for the stack's own.
  SmsSenderId:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9-]{3,11})?"
    Description: The SMS sender ID, in countries that have them.
  SmsOriginationNumber:
    Type: String
    Default: ""
    AllowedPattern: "([+]?[0-9]{5,14})?"
    Description: One of your account's numbers to send SMS from.
  SmsFunctionArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:lambda:[a-z0-9-]+:[0-9]{12}:function:.+)?"
    Description: Your own Lambda function that sends SMS in place of SNS.
  ProviderFunctionArns:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:lambda:[a-z0-9-]+:[0-9]{12}:function:[^, ]+(,(?=.)|$))*"
    Description: The Lambda functions that the policy's providers may invoke, with commas between.
  SmsPerHour:
    Type: Number
    Default: 1000
    MinValue: 1
    Description: The most messages to phones, on any channel, that the stack hands over in a clock hour.
  SmsPerDay:
    Type: Number
    Default: 5000
    MinValue: 1
    Description: The same for a UTC day.
  MailsPerHour:
    Type: Number
    Default: 10000
    MinValue: 1
    Description: The most mails that the stack hands over in a clock hour.
  SendsPerSecond:
    Type: Number
    Default: 50
    MinValue: 1
    Description: The gateway's throttle on sending a code, and on logging in. `onetime plan` sizes it.
  RequestsPerSecond:
    Type: Number
    Default: 200
    MinValue: 1
    Description: The gateway's throttle on each other operation.
  RequestBurst:
    Type: Number
    Default: 400
    MinValue: 1
    Description: How many requests for one operation the gateway lets through at once.
  WorkerConcurrency:
    Type: Number
    Default: 5
    MinValue: 2
    MaxValue: 1000
    Description: How many queued mails and recovery messages are sent at a time. Keep within SES's rate. As many run the jobs that send nothing.
  PasswordMemoryMb:
    Type: Number
    Default: 1769 # A whole core, for Argon2.
    MinValue: 256
    MaxValue: 10240
    Description: Memory of the functions that hash passwords. A new account may allow only 512.
  AlarmEmail:
    Type: String
    Default: ""
    Description: Who is told of alarms.
  SmsSpendAlarmUsd:
    Type: Number
    Default: 0.8
    Description: The month's SMS spend that raises an alarm. Keep it near 80% of AWS's limit.
  VoiceSpendAlarmUsd:
    Type: Number
    Default: 0.8
    Description: The same for calls, which have a limit of their own.
  MinConfirmationPercent:
    Type: Number
    Default: 0
    MinValue: 0
    MaxValue: 100
    Description: Alarm when fewer of an hour's SMS codes are confirmed. Set it below your usual rate.
  SmsDeliveryLogs:
    Type: String
    Default: "off"
    AllowedValues: ["off", create, existing]
    Description: Read SNS's delivery logs, whose groups the whole account shares. `create` makes them.
  PublicSending:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: With false, only a backend with an API key can ask for a message.
  PublicSignUp:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether anyone can make an account.
  LinkUrl:
    Type: String
    Default: ""
    AllowedPattern: "(https://[^#\\s]+)?"
    Description: Your own page or app link for mailed links to open. Empty for the stack's page.
  PasskeyDomain:
    Type: String
    Default: ""
    AllowedPattern: "(localhost|([a-z0-9-]+[.])+[a-z][a-z0-9-]+)?"
    Description: Your own domain, to which passkeys are tied for good. Empty turns passkeys off.
  PasskeyOrigins:
    Type: String
    Default: ""
    AllowedPattern: "(((https://[a-z0-9.-]+|http://localhost)(:[0-9]{1,5})?|android:apk-key-hash:[A-Za-z0-9_-]{43})(, ?|$))*"
    Description: The pages and Android apps that may use passkeys, with commas between. Empty for the domain's own.
  WebhookUrl:
    Type: String
    Default: ""
    NoEcho: true # It may hold a token.
    AllowedPattern: "(https://[A-Za-z0-9-]+([.][A-Za-z0-9-]+)*(:[0-9]{1,5})?([/?][!$-Z\\[\\]-~]*)?)?"
    Description: An HTTPS URL of yours that is sent every event. Empty turns webhooks off.
  TurnstileSiteKey:
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9_-]*"
    Description: Set both Turnstile keys to turn the captcha on.
  TurnstileSecretKey:
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: "[A-Za-z0-9_-]*"
  Waf:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether a WAF rate rule per address stands before the API.
  WafRequestsPerMinute:
    Type: Number
    Default: 300
    MinValue: 10
  WafExemptAddresses:
    Type: String
    Default: ""
    AllowedPattern: "([0-9.]+/[0-9]+(,[0-9.]+/[0-9]+)*)?"
    Description: IPv4 ranges that the rate rule spares, such as your backend's, with commas between.
  TrustedProxy:
    Type: String
    Default: ""
    AllowedPattern: "(cloudflare|[0-9.]+/[0-9]+(,[0-9.]+/[0-9]+)*)?"
    Description: The word cloudflare, or the IPv4 ranges of another proxy in front of the API.
  ProxyAddressHeader:
    Type: String
    Default: cf-connecting-ip
    AllowedPattern: "[a-z0-9-]+"
    Description: The header that the proxy overwrites with the visitor's one address.
  OriginSecret:
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: "([A-Za-z0-9_-]{32,128})?"
    Description: What the proxy sends as X-Origin-Secret. At least 32 characters.
  CertificateArn:
    Type: String
    Default: ""
    Description: An ACM certificate in this region, to serve PublicUrl's host as a custom domain.
  ExistingTable:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z0-9_.-]{3,255})?"
    Description: The name of an earlier stack's table, to use in place of a new one. `onetime restore` sets it too.
  ExistingStream:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:dynamodb:[a-z0-9-]+:[0-9]{12}:table/[A-Za-z0-9_.-]+/stream/.+)?"
    Description: That table's LatestStreamArn. `onetime deploy` looks it up.
  ExistingSecrets:
    Type: String
    Default: ""
    AllowedPattern: "([A-Za-z][A-Za-z0-9-]{0,127})?"
    Description: The name of the earlier stack whose secrets, such as NAME/root-key, this one takes over.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/[A-Za-z0-9-]+)?"
    Description: Your own KMS key for the table, the secrets, the queues and the logs. Empty for AWS's keys.
  PermissionsBoundary:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::([0-9]{12}|aws):policy/.+)?"
    Description: The ARN of a policy that bounds every role of the stack.
  LogRetentionDays:
    Type: String
    Default: ""
    AllowedValues: ["", "1", "3", "5", "7", "14", "30", "60", "90", "120", "150", "180", "365", "400", "545", "731", "1096", "1827", "2192", "2557", "2922", "3288", "3653"]
    Description: How long the audit log and the functions' logs are kept. Empty for 365 and 30 days.

Rules:
  TableNeedsItsStream:
    RuleCondition: !Not [!Equals [!Ref ExistingTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingStream, ""]]
        AssertDescription: ExistingTable needs ExistingStream.
  CaptchaNeedsBothKeys:
    RuleCondition: !Not [!Equals [!Ref TurnstileSiteKey, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref TurnstileSecretKey, ""]]
        AssertDescription: TurnstileSiteKey needs TurnstileSecretKey.
  ProxyNeedsItsSecret:
    RuleCondition: !Not [!Equals [!Ref TrustedProxy, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref OriginSecret, ""]]
        AssertDescription: TrustedProxy needs OriginSecret.
  SmsLogsAreRegional:
    RuleCondition: !Not [!Equals [!Ref SmsDeliveryLogs, "off"]]
    Assertions:
      - Assert: !Equals [!Ref SmsRegion, ""]
        AssertDescription: SmsDeliveryLogs can be read only if SMS leave from the stack's own region.
  PasskeysNeedTheirDomain:
    RuleCondition: !Not [!Equals [!Ref PasskeyOrigins, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PasskeyDomain, ""]]
        AssertDescription: PasskeyOrigins needs PasskeyDomain.
  DomainNeedsItsUrl:
    RuleCondition: !Not [!Equals [!Ref CertificateArn, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref PublicUrl, ""]]
        AssertDescription: CertificateArn needs PublicUrl.

Mappings:
  Proxies:
    cloudflare: # From cloudflare.com/ips. The API has no IPv6 address, so only these reach it.
      Ranges: "173.245.48.0/20,103.21.244.0/22,103.22.200.0/22,103.31.4.0/22,141.101.64.0/18,\
        108.162.192.0/18,190.93.240.0/20,188.114.96.0/20,197.234.240.0/22,198.41.128.0/17,\
        162.158.0.0/15,104.16.0.0/13,104.24.0.0/14,172.64.0.0/13,131.0.72.0/22"

Conditions:
  HasAccounts: !Equals [!Ref Accounts, "on"]
  HasLinks: !Equals [!Ref Links, "on"]
  HasLinkPage: !Or [!Condition HasAccounts, !Condition HasLinks]
  HasRedeemCodes: !Equals [!Ref RedeemCodes, "on"]
  HasTwilioVerify: !Equals [!Ref TwilioVerify, "on"]
  HasPasskeys: !Not [!Equals [!Ref PasskeyDomain, ""]]
  HasAccountsAndPasskeys: !And [!Condition HasAccounts, !Condition HasPasskeys]
  HasFiveWorkers: !Equals [!Ref WorkerConcurrency, "5"]
  HasPublicUrl: !Not [!Equals [!Ref PublicUrl, ""]]
  HasSmsFunction: !Not [!Equals [!Ref SmsFunctionArn, ""]]
  HasProviderFunctions: !Not [!Equals [!Ref ProviderFunctionArns, ""]]
  HasOwnProvider: !Or [!Condition HasSmsFunction, !Condition HasProviderFunctions]
  HasEmail: !Not [!Equals [!Ref EmailSender, ""]]
  HasSmsRegion: !Not [!Equals [!Ref SmsRegion, ""]]
  ReadsSmsLogs: !Not [!Equals [!Ref SmsDeliveryLogs, "off"]]
  CreatesSmsLogs: !Equals [!Ref SmsDeliveryLogs, create]
  WatchesConfirmations: !Not [!Equals [!Ref MinConfirmationPercent, "0"]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasWebhook: !Not [!Equals [!Ref WebhookUrl, ""]]
  HasCaptcha: !Not [!Equals [!Ref TurnstileSiteKey, ""]]
  HasDomain: !Not [!Equals [!Ref CertificateArn, ""]]
  HasWaf: !Equals [!Ref Waf, "true"]
  HasWafExemptions: !Not [!Equals [!Ref WafExemptAddresses, ""]]
  HasProxy: !Not [!Equals [!Ref TrustedProxy, ""]]
  HasWafAndProxy: !And [!Condition HasWaf, !Condition HasProxy]
  ProxyIsCloudflare: !Equals [!Ref TrustedProxy, cloudflare]
  MakesTable: !Equals [!Ref ExistingTable, ""]
  HasExistingTable: !Not [!Condition MakesTable]
  MakesSecrets: !Equals [!Ref ExistingSecrets, ""]
  HasKmsKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundary, ""]]
  HasLogRetention: !Not [!Equals [!Ref LogRetentionDays, ""]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    CodeUri: functions/package # No code: the handlers are in the layer, so an upgrade is one step.
    Layers: [!Ref SharedLayer]
    MemorySize: 512 # For the CPU that comes with it.
    Timeout: 20 # Shorter than a send's lease.
    PermissionsBoundary: &boundary !If [HasBoundary, !Ref PermissionsBoundary, !Ref AWS::NoValue]
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
        POWERTOOLS_LOG_LEVEL: INFO # The metrics and the audit log come from lines of this level.
        STACK_NAME: !Ref AWS::StackName
        ACCOUNTS: !Ref Accounts
        LINKS: !Ref Links
        REDEEM_CODES: !Ref RedeemCodes
        TWILIO_VERIFY: !Ref TwilioVerify
        APP_NAME: !Ref AppName
        PUBLIC_URL: !Ref PublicUrl
        ALLOWED_ORIGINS: !Ref AllowedOrigins
        EMAIL_SENDER: !Ref EmailSender
        SMS_COUNTRIES: !Ref SmsCountries
        SMS_REGION: !Ref SmsRegion
        SMS_SENDER_ID: !Ref SmsSenderId
        SMS_ORIGINATION_NUMBER: !Ref SmsOriginationNumber
        SMS_FUNCTION: !Ref SmsFunctionArn
        SMS_DELIVERY_LOGS: !Ref SmsDeliveryLogs
        TWILIO_URL: https://api.twilio.com
        SOLAPI_URL: https://api.solapi.com
        SMS_PER_HOUR: !Ref SmsPerHour
        SMS_PER_DAY: !Ref SmsPerDay
        MAILS_PER_HOUR: !Ref MailsPerHour
        SENDS_PER_SECOND: !Ref SendsPerSecond
        PUBLIC_SENDING: !Ref PublicSending
        PUBLIC_SIGN_UP: !Ref PublicSignUp
        PASSWORD_MEMORY_MB: !Ref PasswordMemoryMb
        LINK_URL: !Ref LinkUrl
        PASSKEY_DOMAIN: !Ref PasskeyDomain
        PASSKEY_ORIGINS: !Ref PasskeyOrigins
        TURNSTILE_URL: https://challenges.cloudflare.com
        TURNSTILE_SITE_KEY: !Ref TurnstileSiteKey
        TURNSTILE_SECRET: !If [HasCaptcha, !Ref TurnstileSecret, ""]
        TRUSTED_PROXIES: !If [ProxyIsCloudflare, !FindInMap [Proxies, cloudflare, Ranges], !Ref TrustedProxy]
        PROXY_ADDRESS_HEADER: !Ref ProxyAddressHeader
        ORIGIN_DIGEST: !GetAtt KeyDigests.OriginDigest
        TABLE_NAME: &table-name !If [MakesTable, !Ref Table, !Ref ExistingTable]
        MAIL_CONFIGURATION: !If [HasEmail, !Ref MailConfiguration, ""]
        JOB_QUEUE: !Ref Jobs
        BULK_QUEUE: !Ref Invitations
        LAPSE_QUEUE: !Ref Lapses
        EVENT_BUS: !Ref Events
        WEBHOOK_QUEUE: !If [HasWebhook, !Ref Webhooks, ""]
        WEBHOOK_DEAD_LETTERS: !Ref WebhookDeadLetters
        SECRETS_PREFIX: &secrets-prefix !If [MakesSecrets, !Ref AWS::StackName, !Ref ExistingSecrets]
        ROOT_SECRET: &root-secret !If [MakesSecrets, !Ref RootSecret, !Sub "${ExistingSecrets}/root-key"]
        SIGNING_SECRET: &signing-secret !If [MakesSecrets, !Ref SigningSecret, !Sub "${ExistingSecrets}/signing-key"]
        ADMIN_DIGESTS_SECRET: !Ref AdminDigestsSecret
        API_KEYS_SECRET: &api-keys-secret !If [MakesSecrets, !Ref ApiKeysSecret, !Sub "${ExistingSecrets}/api-keys"]
        WEBHOOK_SECRET: &webhook-secret !If [MakesSecrets, !Ref WebhookSecret, !Sub "${ExistingSecrets}/webhook-key"]
        # Never deployed. `sam local invoke` can set only the variables that are named here.
        AWS_ENDPOINT_URL: !Ref AWS::NoValue

# Lambda's control plane takes 15 requests a second. So each function depends on an earlier one, and
# CloudFormation works on a few at a time. That one has to exist whenever the function does.
# The permissions that SAM adds for the API cannot be chained, and still come all at once.
Resources:
  # ---- Operations: codes and proofs

  SendCode:
    Type: AWS::Serverless::Function
    Properties:
      Handler: onetime_functions.codes.send_code.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref SendMessages, !Ref SendCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/codes }

  CheckCode:
    Type: AWS::Serverless::Function
    DependsOn: SendCode
    Properties:
      Handler: onetime_functions.codes.check_code.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref CheckCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/codes/check }

  GetCodeStatus:
    Type: AWS::Serverless::Function
    DependsOn: CheckCode
    Properties:
      Handler: onetime_functions.codes.get_code_status.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref ReadCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/codes/status }

  GetJwks:
    Type: AWS::Serverless::Function
    DependsOn: GetCodeStatus
    Properties:
      Handler: onetime_functions.proofs.get_jwks.handler
      Policies: [!Ref Basics, !Ref UseSigningKey]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /.well-known/jwks.json }

  ConsumeProof:
    Type: AWS::Serverless::Function
    DependsOn: GetJwks
    Properties:
      Handler: onetime_functions.proofs.consume_proof.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref SpendProofs]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/proofs/consume }

  ShowCaptcha:
    Type: AWS::Serverless::Function
    DependsOn: ConsumeProof
    Properties:
      Handler: onetime_functions.abuse.show_captcha.handler
      Policies: [!Ref Basics]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /captcha }

  # ---- Operations: Twilio Verify's dialect

  StartVerification:
    Type: AWS::Serverless::Function
    Condition: HasTwilioVerify
    DependsOn: ShowCaptcha
    Properties:
      Handler: onetime_functions.twilio_verify.start_verification.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref SendMessages, !Ref SendCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v2/Services/{service_sid}/Verifications" }

  FetchVerification:
    Type: AWS::Serverless::Function
    Condition: HasTwilioVerify
    DependsOn: StartVerification
    Properties:
      Handler: onetime_functions.twilio_verify.fetch_verification.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/v2/Services/{service_sid}/Verifications/{sid}" }

  UpdateVerification:
    Type: AWS::Serverless::Function
    Condition: HasTwilioVerify
    DependsOn: FetchVerification
    Properties:
      Handler: onetime_functions.twilio_verify.update_verification.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref CheckCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v2/Services/{service_sid}/Verifications/{sid}" }

  CheckVerification:
    Type: AWS::Serverless::Function
    Condition: HasTwilioVerify
    DependsOn: UpdateVerification
    Properties:
      Handler: onetime_functions.twilio_verify.check_verification.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref CheckCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v2/Services/{service_sid}/VerificationCheck" }

  # ---- Operations: links

  ShowLinkPage:
    Type: AWS::Serverless::Function
    Condition: HasLinkPage
    DependsOn: MigrateTable
    Properties:
      Handler: onetime_functions.links.show_link_page.handler
      Policies: [!Ref Basics]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /verify-email }
        Scanners: # They report a link that fails HEAD as broken.
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: HEAD, Path: /verify-email }
        Escaped: # For /verify-email%23token=…, since a route cannot match part of a segment.
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/{page}" }

  ConfirmLink:
    Type: AWS::Serverless::Function
    Condition: HasLinkPage
    DependsOn: ShowLinkPage
    Properties:
      Handler: onetime_functions.links.confirm_link.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/links/confirm }

  ResendLink:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    Properties:
      Handler: onetime_functions.links.resend_link.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref QueueMessages]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/links/resend }

  CreateLink:
    Type: AWS::Serverless::Function
    Condition: HasLinks
    DependsOn: EndSurge
    Properties:
      Handler: onetime_functions.links.create_link.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref CreateLinks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/links }

  GetLink:
    Type: AWS::Serverless::Function
    Condition: HasLinks
    DependsOn: CreateLink
    Properties:
      Handler: onetime_functions.links.get_link.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadLinks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/v1/admin/links/{link_id}" }

  # ---- Operations: accounts

  SignUp:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ResendLink
    Properties:
      Handler: onetime_functions.accounts.sign_up.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref QueueMessages]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/accounts }

  GetMe:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: SignUp
    Properties:
      Handler: onetime_functions.accounts.get_me.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/me }

  ChangePassword:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: GetMe
    Properties:
      Handler: onetime_functions.accounts.change_password.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/password }

  ChangeEmail:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ChangePassword
    Properties:
      Handler: onetime_functions.accounts.change_email.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/email }

  ChangePhone:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ChangeEmail
    Properties:
      Handler: onetime_functions.accounts.change_phone.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/phone }

  CreateAccount:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ChangePhone
    Properties:
      Handler: onetime_functions.accounts.create_account.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/accounts }

  ListAccounts:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: CreateAccount
    Properties:
      Handler: onetime_functions.accounts.list_accounts.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/accounts }

  GetAccount:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ListAccounts
    Properties:
      Handler: onetime_functions.accounts.get_account.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/v1/admin/accounts/{account_id}" }

  UpdateAccount:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: RecoverByEmail
    Properties:
      Handler: onetime_functions.accounts.update_account.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: PATCH, Path: "/v1/admin/accounts/{account_id}" }

  SecureAccount:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: UpdateAccount
    Properties:
      Handler: onetime_functions.accounts.secure_account.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/admin/accounts/{account_id}/secure" }

  DeleteAccount:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: SecureAccount
    Properties:
      Handler: onetime_functions.accounts.delete_account.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: "/v1/admin/accounts/{account_id}" }

  # ---- Operations: login and recovery

  LogIn:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    Properties:
      Handler: onetime_functions.sessions.log_in.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/sessions }

  RefreshSession:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: LogIn
    Properties:
      Handler: onetime_functions.sessions.refresh_session.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeSessions]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/sessions/refresh }

  RevokeSession:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: RefreshSession
    Properties:
      Handler: onetime_functions.sessions.revoke_session.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref ChangeSessions]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/sessions/revoke }

  RecoverBySms:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: RevokeSession
    Properties:
      Handler: onetime_functions.recovery.recover_by_sms.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref QueueMessages]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/recovery/sms }

  RecoverByEmail:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: RecoverBySms
    Properties:
      Handler: onetime_functions.recovery.recover_by_email.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref QueueMessages]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/recovery/email }

  # ---- Operations: sessions, and leaving

  GetDiscovery:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: GetAccount
    Properties:
      Handler: onetime_functions.sessions.get_discovery.handler
      Policies: [!Ref Basics]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /.well-known/openid-configuration }

  ListMySessions:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: GetDiscovery
    Properties:
      Handler: onetime_functions.sessions.list_my_sessions.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/me/sessions }

  EndMySession:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ListMySessions
    Properties:
      Handler: onetime_functions.sessions.end_my_session.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeSessions]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: "/v1/me/sessions/{session_id}" }

  EndMySessions:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: EndMySession
    Properties:
      Handler: onetime_functions.sessions.end_my_sessions.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: /v1/me/sessions }

  ListSessions:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: DeleteAccount
    Properties:
      Handler: onetime_functions.sessions.list_sessions.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/v1/admin/accounts/{account_id}/sessions" }

  EndSession:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ListSessions
    Properties:
      Handler: onetime_functions.sessions.end_session.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeSessions]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: "/v1/admin/accounts/{account_id}/sessions/{session_id}" }

  EndSessions:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: EndSession
    Properties:
      Handler: onetime_functions.sessions.end_sessions.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: "/v1/admin/accounts/{account_id}/sessions" }

  DeleteMe:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: EndSessions
    Properties:
      Handler: onetime_functions.accounts.delete_me.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts, !Ref EraseAddresses]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/delete }

  # ---- Operations: authenticators

  AddMyAuthenticator:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: RemoveAuthenticator
    Properties:
      Handler: onetime_functions.authenticators.add_my_authenticator.handler
      MemorySize: !Ref PasswordMemoryMb
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/authenticator }

  ConfirmMyAuthenticator:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: AddMyAuthenticator
    Properties:
      Handler: onetime_functions.authenticators.confirm_my_authenticator.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/authenticator/confirm }

  RemoveMyAuthenticator:
    Type: AWS::Serverless::Function
    Condition: HasAccounts
    DependsOn: ConfirmMyAuthenticator
    Properties:
      Handler: onetime_functions.authenticators.remove_my_authenticator.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/authenticator/remove }

  AddAuthenticator:
    Type: AWS::Serverless::Function
    Properties:
      Handler: onetime_functions.authenticators.add_authenticator.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAuthenticators]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/authenticators }

  CheckAuthenticator:
    Type: AWS::Serverless::Function
    DependsOn: AddAuthenticator
    Properties:
      Handler: onetime_functions.authenticators.check_authenticator.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAuthenticators]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/authenticators/check }

  RemoveAuthenticator:
    Type: AWS::Serverless::Function
    DependsOn: CheckAuthenticator
    Properties:
      Handler: onetime_functions.authenticators.remove_authenticator.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts, !Ref ChangeAuthenticators]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/authenticators/remove }

  # ---- Operations: passkeys

  AskForPasskey:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: RemoveAuthenticator
    Properties:
      Handler: onetime_functions.passkeys.ask_for_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/passkeys/options }

  OfferPasskey:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: AskForPasskey
    Properties:
      Handler: onetime_functions.passkeys.offer_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadPasskeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/passkeys/options }

  AddPasskey:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: OfferPasskey
    Properties:
      Handler: onetime_functions.passkeys.add_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangePasskeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/passkeys }

  CheckPasskey:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: AddPasskey
    Properties:
      Handler: onetime_functions.passkeys.check_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangePasskeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/passkeys/check }

  ListPasskeys:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: CheckPasskey
    Properties:
      Handler: onetime_functions.passkeys.list_passkeys.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadPasskeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/passkeys }

  RemovePasskeys:
    Type: AWS::Serverless::Function
    Condition: HasPasskeys
    DependsOn: ListPasskeys
    Properties:
      Handler: onetime_functions.passkeys.remove_passkeys.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeAccounts, !Ref ChangePasskeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/passkeys/remove }

  OfferMyPasskey:
    Type: AWS::Serverless::Function
    Condition: HasAccountsAndPasskeys
    DependsOn: RemoveMyAuthenticator
    Properties:
      Handler: onetime_functions.passkeys.offer_my_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/passkeys/options }

  AddMyPasskey:
    Type: AWS::Serverless::Function
    Condition: HasAccountsAndPasskeys
    DependsOn: OfferMyPasskey
    Properties:
      Handler: onetime_functions.passkeys.add_my_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/me/passkeys }

  ListMyPasskeys:
    Type: AWS::Serverless::Function
    Condition: HasAccountsAndPasskeys
    DependsOn: AddMyPasskey
    Properties:
      Handler: onetime_functions.passkeys.list_my_passkeys.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ReadAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/me/passkeys }

  RenameMyPasskey:
    Type: AWS::Serverless::Function
    Condition: HasAccountsAndPasskeys
    DependsOn: ListMyPasskeys
    Properties:
      Handler: onetime_functions.passkeys.rename_my_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: PATCH, Path: "/v1/me/passkeys/{passkey_id}" }

  RemoveMyPasskey:
    Type: AWS::Serverless::Function
    Condition: HasAccountsAndPasskeys
    DependsOn: RenameMyPasskey
    Properties:
      Handler: onetime_functions.passkeys.remove_my_passkey.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseSigningKey, !Ref ChangeAccounts]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/me/passkeys/{passkey_id}/remove" }

  # ---- Operations: redeem codes

  CreateCampaign:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    Properties:
      Handler: onetime_functions.redeem.create_campaign.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/campaigns }

  ListCampaigns:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: CreateCampaign
    Properties:
      Handler: onetime_functions.redeem.list_campaigns.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/campaigns }

  GetCampaign:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: ListCampaigns
    Properties:
      Handler: onetime_functions.redeem.get_campaign.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: "/v1/admin/campaigns/{campaign_id}" }

  UpdateCampaign:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: GetCampaign
    Properties:
      Handler: onetime_functions.redeem.update_campaign.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: PATCH, Path: "/v1/admin/campaigns/{campaign_id}" }

  IssueCodes:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: UpdateCampaign
    Properties:
      Handler: onetime_functions.redeem.issue_codes.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/admin/campaigns/{campaign_id}/codes" }

  RevokeCode:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: IssueCodes
    Properties:
      Handler: onetime_functions.redeem.revoke_code.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeCampaigns]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/redeem-codes/revoke }

  PreviewCode:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: RevokeCode
    Properties:
      Handler: onetime_functions.redeem.preview_code.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref UseRedeemCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/redemptions/preview }

  RedeemCode:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: PreviewCode
    Properties:
      Handler: onetime_functions.redeem.redeem_code.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseCaptchaKey, !Ref CheckApiKeys, !Ref UseSigningKey, !Ref UseRedeemCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/redemptions }

  CommitRedemption:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: RedeemCode
    Properties:
      Handler: onetime_functions.redeem.commit_redemption.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseRedeemCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/admin/redemptions/{redemption_id}/commit" }

  CancelRedemption:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: CommitRedemption
    Properties:
      Handler: onetime_functions.redeem.cancel_redemption.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseRedeemCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/admin/redemptions/{redemption_id}/cancel" }

  ReleaseRedemption:
    Type: AWS::Serverless::Function
    Condition: HasRedeemCodes
    DependsOn: CancelRedemption
    Properties:
      Handler: onetime_functions.redeem.release_redemption.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseRedeemCodes]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/admin/redemptions/{redemption_id}/release" }

  # ---- Operations: support

  LookUp:
    Type: AWS::Serverless::Function
    Properties:
      Handler: onetime_functions.support.look_up.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref LookThingsUp]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/lookup }

  GetStatus:
    Type: AWS::Serverless::Function
    DependsOn: LookUp
    Properties:
      Handler: onetime_functions.support.get_status.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref UseProviderKeys, !Ref ReadStatus]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/status }

  GetStats:
    Type: AWS::Serverless::Function
    DependsOn: GetStatus
    Properties:
      Handler: onetime_functions.support.get_stats.handler
      Policies: [!Ref Basics, !Ref CheckApiKeys, !Ref ReadStatus]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/stats }

  GetKey:
    Type: AWS::Serverless::Function
    DependsOn: GetStats
    Properties:
      Handler: onetime_functions.support.get_key.handler
      Policies: [!Ref Basics, !Ref CheckApiKeys]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/key }

  ShowConsole:
    Type: AWS::Serverless::Function
    DependsOn: GetKey
    Properties:
      Handler: onetime_functions.support.show_console.handler
      Policies: [!Ref Basics]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /console }

  EraseAddress:
    Type: AWS::Serverless::Function
    DependsOn: ShowConsole
    Properties:
      Handler: onetime_functions.support.erase_address.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref EraseAddresses]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/erasures }

  MigrateTable:
    Type: AWS::Serverless::Function
    DependsOn: EraseAddress
    Properties:
      Handler: onetime_functions.support.migrate_table.handler
      Timeout: 780
      Environment:
        Variables:
          STACK_ID: !Ref AWS::StackId
          TAKEN_OVER_AT: &taken-over-at !If [HasExistingTable, !GetAtt KeyDigests.CreatedAt, "0"]
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseOutbox, !Ref UseWholeTable]

  Migration: # It runs in any deploy that brings a new format or table, after the functions have changed.
    Type: Custom::Migration
    DependsOn: [Api, RunJobs]
    Properties:
      ServiceToken: !GetAtt MigrateTable.Arn
      ServiceTimeout: "900"
      Format: 7
      Table: *table-name
      RootKey: *root-secret
      Stage: !Ref Api.Stage # So that it comes last, when little is left that could cause a rollback.

  # ---- Keys: their digests, and the record of their use

  DigestKeys:
    Type: AWS::Serverless::Function
    Properties:
      Handler: onetime_functions.keys.digest_keys.handler
      Timeout: 120
      Environment:
        Variables:
          ADMIN_SECRET: &admin-secret !If [MakesSecrets, !Ref AdminSecret, !Sub "${ExistingSecrets}/admin-key"]
          ORIGIN_DIGEST: "" # It comes from this function.
      Policies:
        - !Ref Basics
        - Statement:
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Sub
                - arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/admin-key-??????
                - &secrets { Secrets: *secrets-prefix }
            - Effect: Allow
              Action: ["secretsmanager:GetSecretValue", "secretsmanager:PutSecretValue"]
              Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/admin-digests-??????
      Events:
        Timer: # So that an admin key that was replaced by hand stops working too.
          Type: Schedule
          Properties: { Schedule: rate(5 minutes) }

  KeyDigests: # Every other function waits for it, through ORIGIN_DIGEST.
    Type: Custom::KeyDigests
    Properties:
      ServiceToken: !GetAtt DigestKeys.Arn
      ServiceTimeout: "300"
      OriginSecret: !Ref OriginSecret
      AdminSecret: *admin-secret

  RecordKeyUses:
    Type: AWS::Serverless::Function
    DependsOn: DigestKeys
    Properties:
      Handler: onetime_functions.keys.record_key_uses.handler
      LoggingConfig:
        LogGroup: !Ref RecordKeyUsesLogs # A function cannot subscribe to the group that it logs to.
      Environment:
        Variables:
          AUDIT_LOG: !Ref AuditLog
      Policies:
        - Statement:
            - { Effect: Allow, Action: ["logs:CreateLogStream", "logs:PutLogEvents"], Resource: !GetAtt AuditLog.Arn }
            - &use-kms-key !If
              - HasKmsKey
              - Effect: Allow
                Action: ["kms:Decrypt", "kms:GenerateDataKey"]
                Resource: !Ref KmsKeyArn
                Condition: # Only through these services, so their own permissions still decide.
                  StringEquals:
                    kms:ViaService:
                      - !Sub dynamodb.${AWS::Region}.amazonaws.com
                      - !Sub logs.${AWS::Region}.amazonaws.com
                      - !Sub secretsmanager.${AWS::Region}.amazonaws.com
                      - !Sub sqs.${AWS::Region}.amazonaws.com
              - !Ref AWS::NoValue
      Events:
        Lines:
          Type: CloudWatchLogs
          Properties: { LogGroupName: !Ref Logs, FilterPattern: key_used }

  # ---- Operations: blocks

  CreateBlock:
    Type: AWS::Serverless::Function
    DependsOn: RecordKeyUses
    Properties:
      Handler: onetime_functions.blocks.create_block.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeBlocks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/blocks }

  ListBlocks:
    Type: AWS::Serverless::Function
    DependsOn: CreateBlock
    Properties:
      Handler: onetime_functions.blocks.list_blocks.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ReadStatus]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: GET, Path: /v1/admin/blocks }

  LiftBlock:
    Type: AWS::Serverless::Function
    DependsOn: ListBlocks
    Properties:
      Handler: onetime_functions.blocks.lift_block.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeBlocks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: "/v1/admin/blocks/{block_id}" }

  StartSurge:
    Type: AWS::Serverless::Function
    DependsOn: LiftBlock
    Properties:
      Handler: onetime_functions.blocks.start_surge.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeBlocks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/surge }

  EndSurge:
    Type: AWS::Serverless::Function
    DependsOn: StartSurge
    Properties:
      Handler: onetime_functions.blocks.end_surge.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref ChangeBlocks]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: DELETE, Path: /v1/admin/surge }

  # ---- The outbox: table, stream, relay, queue, worker

  RelayStream:
    Type: AWS::Serverless::Function
    Properties:
      Handler: onetime_functions.outbox.relay_stream.handler
      Environment:
        Variables:
          TAKEN_OVER_AT: *taken-over-at
      Policies:
        - !Ref Basics
        - !Ref UseOutbox
        - !Ref KeepTotals
        - Statement: [{ Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt Webhooks.Arn }]
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !If [HasExistingTable, !Ref ExistingStream, !GetAtt Table.StreamArn]
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            FunctionResponseTypes: [ReportBatchItemFailures]
            BisectBatchOnFunctionError: true
            MaximumRecordAgeInSeconds: 72000 # Leaves four of the stream's 24 hours to read it.
            DestinationConfig:
              OnFailure: { Type: SQS, Destination: !GetAtt StreamFailures.Arn }
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "job#"}, {"prefix": "event#"}, {"prefix": "count#"}, {"prefix": "held#"}]}}}}'
                - Pattern: '{"eventName": ["MODIFY"], "dynamodb": {"NewImage": {"code": {"M": {"guessed_at": {"N": [{"exists": true}]}}}}}}'
                # The backend's codes are under their purposes' names, which a pattern cannot know.
                - Pattern: '{"eventName": ["MODIFY"], "dynamodb": {"Keys": {"sk": {"S": ["code#backend"]}}}}'
                # A send records its attempts as it gives up its lease.
                - Pattern: '{"eventName": ["MODIFY"], "dynamodb": {"OldImage": {"lease": {"M": {"marker": {"S": [{"exists": true}]}}}}}}'
                # A refused code is counted from the record that support reads. (Five filters are
                # the most that a mapping takes.)
                - Pattern: '{"eventName": ["INSERT", "MODIFY"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "refused#"}]}}}}'

  RunJobs:
    Type: AWS::Serverless::Function
    DependsOn: RelayStream
    Properties:
      Handler: onetime_functions.outbox.run_jobs.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref SendMessages, !Ref UseOutbox, !Ref DoJobs]
      # A job that waits is queued again every 15 minutes. Lambda would stop that after 16 times.
      RecursiveLoop: Allow
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Jobs.Arn
            BatchSize: 1 # So that a slow provider call delays no other job.
            FunctionResponseTypes: [ReportBatchItemFailures]
            # ministack leaves a number parameter as text, and then never polls the queue.
            ScalingConfig: &workers { MaximumConcurrency: !If [HasFiveWorkers, 5, !Ref WorkerConcurrency] }
        Invitations:
          Type: SQS
          Properties:
            Queue: !GetAtt Invitations.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 } # Leaves most of SES's rate to the other mail.
        Lapses:
          Type: SQS
          Properties:
            Queue: !GetAtt Lapses.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: *workers # Each login by a code to a phone queues a job here.

  Invitations: # Apart from the jobs, so that a recovery never queues behind an import.
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: &kms-key !If [HasKmsKey, !Ref KmsKeyArn, !Ref AWS::NoValue]
      VisibilityTimeout: 120
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 6 }

  Jobs:
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      VisibilityTimeout: 120
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 6 }

  Lapses: # For jobs that send nothing, so that no backlog of mail keeps a redeem code held.
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      VisibilityTimeout: 120
      # About two days of tries. A lapse is safe to repeat, and a dead one keeps its code held.
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 200 }

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      MessageRetentionPeriod: 1209600

  StreamFailures: # Apart from DeadLetters, where a message with no source queue fails a redrive.
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      MessageRetentionPeriod: 1209600

  Events:
    Type: AWS::Events::EventBus
    Properties:
      Name: !Ref AWS::StackName

  # ---- Webhooks. They have a queue of their own, so that a dead receiver delays no message.

  DeliverWebhooks:
    Type: AWS::Serverless::Function
    Condition: HasWebhook
    DependsOn: RecordPhoneFeedback
    Properties:
      Handler: onetime_functions.outbox.deliver_webhooks.handler
      Environment:
        Variables:
          WEBHOOK_URL_SECRET: !Ref WebhookUrlSecret
      Policies:
        - !Ref Basics
        - Statement:
            - { Effect: Allow, Action: "sqs:ChangeMessageVisibility", Resource: !GetAtt Webhooks.Arn }
            - { Effect: Allow, Action: "sqs:SendMessage*", Resource: !GetAtt WebhookDeadLetters.Arn }
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource:
                - !Sub ["arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/webhook-key-??????", *secrets]
                - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/webhook-url-??????
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt Webhooks.Arn
            BatchSize: 10 # They are posted side by side.
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 } # A receiver that hangs ties up no more.

  Webhooks:
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      VisibilityTimeout: 120
      MessageRetentionPeriod: 1209600
      # The function gives up after three days, which is about 80 tries. This is for one that cannot run.
      RedrivePolicy: { deadLetterTargetArn: !GetAtt WebhookDeadLetters.Arn, maxReceiveCount: 200 }

  WebhookDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      KmsMasterKeyId: *kms-key
      MessageRetentionPeriod: 1209600

  # ---- Feedback: what became of a message after the provider took it

  RecordMailFeedback:
    Type: AWS::Serverless::Function
    Condition: HasEmail
    DependsOn: RecordPhoneFeedback
    Properties:
      Handler: onetime_functions.feedback.record_mail_feedback.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref QueueReports, !Ref RecordReports]
      Events:
        Ses:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.ses]
              detail: { mail: { tags: { "ses:configuration-set": [!Ref MailConfiguration] } } }

  MailConfiguration:
    Type: AWS::SES::ConfigurationSet
    Condition: HasEmail
    Properties:
      Name: !Ref AWS::StackName

  MailEvents:
    Type: AWS::SES::ConfigurationSetEventDestination
    Condition: HasEmail
    Properties:
      ConfigurationSetName: !Ref MailConfiguration
      EventDestination:
        Enabled: true
        # Never open or click: tracking would rewrite the links.
        MatchingEventTypes: [delivery, deliveryDelay, bounce, complaint, reject]
        EventBridgeDestination: # SES publishes only to the default bus.
          EventBusArn: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default

  RecordPhoneFeedback:
    Type: AWS::Serverless::Function
    DependsOn: RunJobs
    Properties:
      Handler: onetime_functions.feedback.record_phone_feedback.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref QueueReports, !Ref RecordReports]
      Events: # An event does not say which stack sent its message, so the function gets the account's.
        EndUserMessaging:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.sms-voice]
              detail-type: [Text Message Delivery Status Updated, Voice Message Delivery Status Updated]
        Whatsapp:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.social-messaging]
              detail-type:
                - WhatsApp Message Delivered
                - WhatsApp Message Read
                - WhatsApp Message Failed
                - WhatsApp Message Undeliverable
                - WhatsApp Message Handover Failed

  ReceiveReports:
    Type: AWS::Serverless::Function
    DependsOn: RecordPhoneFeedback
    Properties:
      Handler: onetime_functions.feedback.receive_reports.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref UseProviderKeys, !Ref QueueReports, !Ref RecordReports]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: "/v1/reports/{provider}" }

  ReportDelivery:
    Type: AWS::Serverless::Function
    Condition: HasOwnProvider
    DependsOn: ReceiveReports
    Properties:
      Handler: onetime_functions.feedback.report_delivery.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref CheckApiKeys, !Ref QueueReports, !Ref RecordReports]
      Events:
        Http:
          Type: Api
          Properties: { RestApiId: !Ref Api, Method: POST, Path: /v1/admin/delivery-reports }

  RecordSmsFeedback:
    Type: AWS::Serverless::Function
    Condition: ReadsSmsLogs
    DependsOn: RecordPhoneFeedback
    Properties:
      Handler: onetime_functions.feedback.record_sms_feedback.handler
      Policies: [!Ref Basics, !Ref UseRootKey, !Ref QueueReports, !Ref RecordReports]
      Events:
        Successes:
          Type: CloudWatchLogs
          Properties:
            FilterPattern: ""
            LogGroupName: !If
              - CreatesSmsLogs
              - !Ref SmsSuccessLogs
              - !Sub sns/${AWS::Region}/${AWS::AccountId}/DirectPublishToPhoneNumber
        Failures:
          Type: CloudWatchLogs
          Properties:
            FilterPattern: ""
            LogGroupName: !If
              - CreatesSmsLogs
              - !Ref SmsFailureLogs
              - !Sub sns/${AWS::Region}/${AWS::AccountId}/DirectPublishToPhoneNumber/Failure

  # These three serve the whole account, so they outlive the stack. The logs hold phone numbers,
  # so they are kept only briefly.
  SmsSuccessLogs:
    Type: AWS::Logs::LogGroup
    Condition: CreatesSmsLogs
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      LogGroupName: !Sub sns/${AWS::Region}/${AWS::AccountId}/DirectPublishToPhoneNumber
      RetentionInDays: 3
      KmsKeyId: *kms-key

  SmsFailureLogs:
    Type: AWS::Logs::LogGroup
    Condition: CreatesSmsLogs
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      LogGroupName: !Sub sns/${AWS::Region}/${AWS::AccountId}/DirectPublishToPhoneNumber/Failure
      RetentionInDays: 3
      KmsKeyId: *kms-key

  SmsLoggingRole:
    Type: AWS::IAM::Role
    Condition: CreatesSmsLogs
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PermissionsBoundary: *boundary
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sts:AssumeRole", Principal: { Service: sns.amazonaws.com } }]
      ManagedPolicyArns: [!Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AmazonSNSRole"]

  # ---- The API

  Api:
    Type: AWS::Serverless::Api
    Properties:
      Name: !Ref AWS::StackName
      StageName: live
      AlwaysDeploy: true # Otherwise the stage would keep its routes when only a parameter changes them.
      OpenApiVersion: 3.0.1 # Without it, SAM adds a second stage named Stage.
      EndpointConfiguration: { Type: REGIONAL }
      MethodSettings:
        - { HttpMethod: "*", ResourcePath: "/*", ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
        - { HttpMethod: POST, ResourcePath: /~1v1~1codes, ThrottlingRateLimit: !Ref SendsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
        - !If
          - HasTwilioVerify
          - { HttpMethod: POST, ResourcePath: "/~1v2~1Services~1{service_sid}~1Verifications", ThrottlingRateLimit: !Ref SendsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
          - !Ref AWS::NoValue
        - !If
          - HasAccounts
          - { HttpMethod: POST, ResourcePath: /~1v1~1sessions, ThrottlingRateLimit: !Ref SendsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
          - !Ref AWS::NoValue
      # A preflight can name only one origin, so it admits all and the functions enforce the list.
      Cors:
        AllowOrigin: "'*'"
        AllowHeaders: "'Authorization,Content-Type,Idempotency-Key'"
        MaxAge: "'7200'"
      GatewayResponses:
        MISSING_AUTHENTICATION_TOKEN: &no-such-route # API Gateway's name for an unknown route.
          StatusCode: 404
          ResponseParameters: &problem-headers
            Headers:
              Content-Type: "'application/problem+json'"
              Cache-Control: "'no-store'"
              Access-Control-Allow-Origin: "'*'"
          ResponseTemplates:
            application/json: >-
              {"title": "Not Found", "status": 404, "code": "NOT_FOUND",
              "detail": "There is no such operation. Check the method and the path."}
        INVALID_SIGNATURE: *no-such-route # The same, for a request with an Authorization header.
        REQUEST_TOO_LARGE:
          StatusCode: 413
          ResponseParameters: *problem-headers
          ResponseTemplates:
            application/json: >-
              {"title": "Content Too Large", "status": 413, "code": "TOO_LARGE",
              "detail": "The body is too large. Send less."}
        THROTTLED:
          StatusCode: 429
          ResponseParameters:
            Headers:
              Content-Type: "'application/problem+json'"
              Cache-Control: "'no-store'"
              Access-Control-Allow-Origin: "'*'"
              Retry-After: "'1'"
          ResponseTemplates:
            application/json: >-
              {"title": "Too Many Requests", "status": 429, "code": "RATE_LIMITED",
              "detail": "The service is busy. Try again in a second.", "retry_after": 1}
        WAF_FILTERED:
          StatusCode: 429
          ResponseParameters:
            Headers:
              Content-Type: "'application/problem+json'"
              Cache-Control: "'no-store'"
              Access-Control-Allow-Origin: "'*'"
              Retry-After: "'60'"
          ResponseTemplates:
            application/json: >-
              {"title": "Too Many Requests", "status": 429, "code": "RATE_LIMITED",
              "detail": "Too many requests from this address. Try again in a minute.", "retry_after": 60}
        DEFAULT_4XX:
          StatusCode: 422
          ResponseParameters: *problem-headers
          ResponseTemplates:
            application/json: >-
              {"title": "Unprocessable Content", "status": 422, "code": "INVALID_REQUEST",
              "detail": "The gateway refused this request: $context.error.responseType."}
        DEFAULT_5XX:
          StatusCode: 503
          ResponseParameters: *problem-headers
          ResponseTemplates:
            application/json: >-
              {"title": "Service Unavailable", "status": 503, "code": "UNAVAILABLE",
              "detail": "The service cannot decide this right now. Try again in a moment."}

  Domain:
    Type: AWS::ApiGateway::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Select [2, !Split [/, !Sub "${PublicUrl}//"]]
      RegionalCertificateArn: !Ref CertificateArn
      EndpointConfiguration: { Types: [REGIONAL] }
      SecurityPolicy: TLS_1_2

  DomainMapping:
    Type: AWS::ApiGateway::BasePathMapping
    Condition: HasDomain
    Properties: { DomainName: !Ref Domain, RestApiId: !Ref Api, Stage: !Ref Api.Stage }

  # ---- The edge: API Gateway throttles methods but cannot see addresses, so a WAF counts those.

  Firewall:
    Type: AWS::WAFv2::WebACL
    Condition: HasWaf
    Properties:
      Scope: REGIONAL
      DefaultAction: { Allow: {} }
      # Sampled requests would show API keys and session tokens in the console.
      VisibilityConfig: &unsampled
        { MetricName: !Ref AWS::StackName, CloudWatchMetricsEnabled: true, SampledRequestsEnabled: false }
      Rules:
        - !If
          - HasProxy
          - Name: Proxied # Labels what the functions, too, accept as coming through the proxy.
            Priority: 0
            Action: { Count: {} }
            RuleLabels: [{ Name: proxied }]
            VisibilityConfig: *unsampled
            Statement:
              AndStatement:
                Statements:
                  - IPSetReferenceStatement: { Arn: !GetAtt ProxyAddresses.Arn }
                  - ByteMatchStatement:
                      FieldToMatch: { SingleHeader: { Name: x-origin-secret } }
                      PositionalConstraint: EXACTLY
                      SearchString: !Ref OriginSecret
                      TextTransformations: [{ Priority: 0, Type: NONE }]
                  - SizeConstraintStatement: # A rule on a forwarded address skips requests without one.
                      FieldToMatch: { SingleHeader: { Name: !Ref ProxyAddressHeader } }
                      ComparisonOperator: GT
                      Size: 0
                      TextTransformations: [{ Priority: 0, Type: NONE }]
          - !Ref AWS::NoValue
        - Name: PerAddress
          Priority: 1
          Action: { Block: {} }
          VisibilityConfig: *unsampled
          Statement:
            RateBasedStatement:
              AggregateKeyType: IP
              Limit: !Ref WafRequestsPerMinute
              EvaluationWindowSec: 60
              ScopeDownStatement:
                NotStatement:
                  Statement:
                    OrStatement:
                      Statements:
                        - IPSetReferenceStatement: { Arn: !GetAtt ExemptAddresses.Arn }
                        - &reports
                          RegexMatchStatement:
                            FieldToMatch: { UriPath: {} }
                            RegexString: ^(/live)?/v1/reports/[A-Za-z0-9_-]+$
                            TextTransformations: [{ Priority: 0, Type: NONE }]
                        - !If [HasProxy, { LabelMatchStatement: { Scope: LABEL, Key: proxied } }, !Ref AWS::NoValue]
        - !If
          - HasProxy
          - Name: PerForwardedAddress
            Priority: 2
            Action: { Block: {} }
            VisibilityConfig: *unsampled
            Statement:
              RateBasedStatement:
                AggregateKeyType: FORWARDED_IP
                ForwardedIPConfig: { HeaderName: !Ref ProxyAddressHeader, FallbackBehavior: MATCH }
                Limit: !Ref WafRequestsPerMinute
                EvaluationWindowSec: 60
                ScopeDownStatement:
                  AndStatement:
                    Statements:
                      - LabelMatchStatement: { Scope: LABEL, Key: proxied }
                      - NotStatement: { Statement: *reports }
                      - NotStatement:
                          Statement:
                            IPSetReferenceStatement:
                              Arn: !GetAtt ExemptAddresses.Arn
                              IPSetForwardedIPConfig:
                                { HeaderName: !Ref ProxyAddressHeader, Position: FIRST, FallbackBehavior: NO_MATCH }
          - !Ref AWS::NoValue
        - Name: Reports # A provider calls for every message, from a few addresses.
          Priority: 3
          Action: { Block: {} }
          VisibilityConfig: *unsampled
          Statement:
            RateBasedStatement:
              AggregateKeyType: IP
              Limit: 6000
              EvaluationWindowSec: 60
              ScopeDownStatement: *reports

  FirewallAssociation:
    Type: AWS::WAFv2::WebACLAssociation
    Condition: HasWaf
    Properties:
      WebACLArn: !GetAtt Firewall.Arn
      ResourceArn: !Sub
        - arn:${AWS::Partition}:apigateway:${AWS::Region}::/restapis/${Api}/stages/${Stage}
        - Stage: !Ref Api.Stage

  ExemptAddresses:
    Type: AWS::WAFv2::IPSet
    Condition: HasWaf
    Properties:
      Scope: REGIONAL
      IPAddressVersion: IPV4
      Addresses: !If [HasWafExemptions, !Split [",", !Ref WafExemptAddresses], []]

  ProxyAddresses:
    Type: AWS::WAFv2::IPSet
    Condition: HasWafAndProxy
    Properties:
      Scope: REGIONAL
      IPAddressVersion: IPV4
      Addresses: !Split
        - ","
        - !If [ProxyIsCloudflare, !FindInMap [Proxies, cloudflare, Ranges], !Ref TrustedProxy]

  # ---- Alarms and the dashboard

  Alarms:
    Type: AWS::SNS::Topic

  AlarmMail:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: { TopicArn: !Ref Alarms, Protocol: email, Endpoint: !Ref AlarmEmail }

  SmsBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: 60% of an SMS budget, or of a country's, is spent. At 80%, public sending stops.
      Namespace: Onetime
      MetricName: BudgetUsed
      Dimensions: [&this-stack { Name: service, Value: !Ref AWS::StackName }, { Name: channel, Value: sms }]
      Statistic: Maximum
      Threshold: 60
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  MailBudgetAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: 60% of the mail budget is spent. At 80%, public sending stops.
      Namespace: Onetime
      MetricName: BudgetUsed
      Dimensions: [*this-stack, { Name: channel, Value: email }]
      Statistic: Maximum
      Threshold: 60
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  BudgetExhaustedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A budget is spent, and people are turned away. See onetime blocks and onetime surge.
      Namespace: Onetime
      MetricName: BudgetExhausted
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SendingHeldAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A country or a range has used up its allowance of unconfirmed codes.
      Namespace: Onetime
      MetricName: SendingHeld
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SmsSpendAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The account's SMS spend through SNS this month is near its limit.
      Namespace: AWS/SNS
      MetricName: SMSMonthToDateSpentUSD
      Statistic: Maximum
      Threshold: !Ref SmsSpendAlarmUsd
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  TextSpendAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The account's SMS spend through End User Messaging this month is near its limit.
      Namespace: AWS/SMSVoice
      MetricName: TextMessageMonthlySpend
      Statistic: Maximum
      Threshold: !Ref SmsSpendAlarmUsd
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  VoiceSpendAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The account's spend on calls this month is near its limit.
      Namespace: AWS/SMSVoice
      MetricName: VoiceMessageMonthlySpend
      Statistic: Maximum
      Threshold: !Ref VoiceSpendAlarmUsd
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailoverAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A provider keeps refusing messages, and later ones of its route send them. Run onetime doctor.
      Namespace: Onetime
      MetricName: FailedOver
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 12
      DatapointsToAlarm: 3 # A short outage does not get there, and a quiet stack's long one does.
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SpendLimitAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: AWS is refusing or dropping SMS, because the account's spend limit is reached.
      Namespace: Onetime
      MetricName: SpendLimitDrops
      Dimensions: [*this-stack, { Name: channel, Value: sms }]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  SmsUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: SMS are being refused or are not arriving.
      Namespace: Onetime
      MetricName: Undelivered
      Dimensions: [*this-stack, { Name: channel, Value: sms }]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  VoiceUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Calls are being refused or are not getting through.
      Namespace: Onetime
      MetricName: Undelivered
      Dimensions: [*this-stack, { Name: channel, Value: voice }]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  WhatsappUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: WhatsApp messages are being refused or are not arriving.
      Namespace: Onetime
      MetricName: Undelivered
      Dimensions: [*this-stack, { Name: channel, Value: whatsapp }]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  AlimtalkUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: AlimTalk messages are being refused or are not arriving.
      Namespace: Onetime
      MetricName: Undelivered
      Dimensions: [*this-stack, { Name: channel, Value: alimtalk }]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  MailUndeliveredAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Mails are being refused or are bouncing.
      Namespace: Onetime
      MetricName: Undelivered
      Dimensions: [*this-stack, { Name: channel, Value: email }]
      Statistic: Sum
      Threshold: 10
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FailedLoginsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAccounts
    Properties:
      AlarmDescription: Passwords are being guessed at.
      Namespace: Onetime
      MetricName: FailedLogins
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 500
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  MassGuessingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRedeemCodes
    Properties:
      AlarmDescription: Redeem codes are being guessed at, past a campaign's or the stack's count.
      Namespace: Onetime
      MetricName: MassGuessing
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Functions are failing, or cannot reach the table, the keys or the captcha.
      Namespace: Onetime
      MetricName: Faults
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API is answering 5xx, perhaps before any function runs.
      Namespace: AWS/ApiGateway
      MetricName: 5XXError
      Dimensions: [{ Name: ApiName, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Threshold: 10
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  RelayLagAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The stream is five minutes behind, and with it every link and event.
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{ Name: FunctionName, Value: !Ref RelayStream }]
      Statistic: Maximum
      Threshold: 300000
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job or an event has failed for good.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetters.QueueName }]
      Statistic: Maximum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  WebhookFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Your receiver is not taking webhooks. They are retried for three days.
      Namespace: Onetime
      MetricName: WebhookFailures
      Dimensions: [*this-stack]
      Statistic: Sum
      Threshold: 6 # One event that keeps failing gets there; a short restart seldom does.
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 3600
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  WebhookDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A webhook is no longer retried. Mend the receiver, then run onetime webhooks redrive.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt WebhookDeadLetters.QueueName }]
      Statistic: Maximum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  StreamFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The relay has given up on stream records, which are gone in four hours.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt StreamFailures.QueueName }]
      Statistic: Maximum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  AuditLostAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Uses of keys did not reach the audit log. They are in the functions' logs, as key_used.
      Namespace: AWS/Lambda
      MetricName: AsyncEventsDropped
      Dimensions: [{ Name: FunctionName, Value: !Ref RecordKeyUses }]
      Statistic: Sum
      Threshold: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Period: 300
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ConfirmationRateAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: WatchesConfirmations
    Properties:
      AlarmDescription: Too few of an hour's SMS codes were confirmed. Suspect pumping or a carrier.
      Metrics:
        - { Id: rate, Expression: "IF(sent >= 50, 100 * FILL(confirmed, 0) / sent, 100)" }
        - Id: sent
          ReturnData: false
          MetricStat:
            Metric:
              Namespace: Onetime
              MetricName: Sent
              Dimensions: &sms-codes [*this-stack, { Name: kind, Value: code }, { Name: channel, Value: sms }]
            Period: 3600
            Stat: Sum
        - Id: confirmed
          ReturnData: false
          MetricStat:
            Metric: { Namespace: Onetime, MetricName: Confirmed, Dimensions: *sms-codes }
            Period: 3600
            Stat: Sum
      Threshold: !Ref MinConfirmationPercent
      ComparisonOperator: LessThanThreshold
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub
        - |
          {"widgets": [
            {"type": "metric", "width": 8, "properties": {"title": "Confirmed, % of sent", "region": "${AWS::Region}", "stat": "Sum", "period": 3600, "metrics": [
              [{"expression": "100 * c0 / s0", "label": "sms code"}],
              ["Onetime", "Sent", "service", "${AWS::StackName}", "kind", "code", "channel", "sms", {"id": "s0", "visible": false}],
              ["Onetime", "Confirmed", "service", "${AWS::StackName}", "kind", "code", "channel", "sms", {"id": "c0", "visible": false}],
              [{"expression": "100 * c1 / s1", "label": "email code"}],
              ["Onetime", "Sent", "service", "${AWS::StackName}", "kind", "code", "channel", "email", {"id": "s1", "visible": false}],
              ["Onetime", "Confirmed", "service", "${AWS::StackName}", "kind", "code", "channel", "email", {"id": "c1", "visible": false}],
              [{"expression": "100 * c2 / s2", "label": "email link"}],
              ["Onetime", "Sent", "service", "${AWS::StackName}", "kind", "link", "channel", "email", {"id": "s2", "visible": false}],
              ["Onetime", "Confirmed", "service", "${AWS::StackName}", "kind", "link", "channel", "email", {"id": "c2", "visible": false}]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Seconds to confirm", "region": "${AWS::Region}", "stat": "p50", "period": 300, "metrics": [
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "code", "channel", "sms", {"stat": "p50", "label": "sms code p50"}],
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "code", "channel", "sms", {"stat": "p95", "label": "sms code p95"}],
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "code", "channel", "email", {"stat": "p50", "label": "email code p50"}],
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "code", "channel", "email", {"stat": "p95", "label": "email code p95"}],
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "link", "channel", "email", {"stat": "p50", "label": "email link p50"}],
              ["Onetime", "TimeToConfirm", "service", "${AWS::StackName}", "kind", "link", "channel", "email", {"stat": "p95", "label": "email link p95"}]]}},
            {"type": "log", "width": 8, "properties": {"title": "Rejections by reason", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter message in ['challenge_rejected', 'challenge_expired'] | stats count(*) as n by operation, reason | sort n desc"}},
            {"type": "metric", "width": 8, "properties": {"title": "Undelivered", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Onetime", "Undelivered", "service", "${AWS::StackName}", "channel", "sms"],
              ["Onetime", "Undelivered", "service", "${AWS::StackName}", "channel", "voice"],
              ["Onetime", "Undelivered", "service", "${AWS::StackName}", "channel", "whatsapp"],
              ["Onetime", "Undelivered", "service", "${AWS::StackName}", "channel", "alimtalk"],
              ["Onetime", "FailedOver", "service", "${AWS::StackName}"],
              ["Onetime", "Undelivered", "service", "${AWS::StackName}", "channel", "email"],
              ["Onetime", "SpendLimitDrops", "service", "${AWS::StackName}", "channel", "sms"]]}},
            {"type": "log", "width": 8, "properties": {"title": "Bounces and deferrals by domain", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter message in ['delivery_failed', 'delivery_delayed'] and channel = 'email' | stats count(*) as n by domain, reason | sort n desc | limit 20"}},
            {"type": "metric", "width": 8, "properties": {"title": "Feedback lag, p95 seconds", "region": "${AWS::Region}", "stat": "p95", "period": 300, "metrics": [
              ["Onetime", "FeedbackLag", "service", "${AWS::StackName}", "channel", "sms"],
              ["Onetime", "FeedbackLag", "service", "${AWS::StackName}", "channel", "email"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Budget used, %", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["Onetime", "BudgetUsed", "service", "${AWS::StackName}", "channel", "sms"],
              ["Onetime", "BudgetUsed", "service", "${AWS::StackName}", "channel", "email"]]}},
            {"type": "metric", "width": 8, "properties": {"title": "Spend this month, USD", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/SNS", "SMSMonthToDateSpentUSD", {"region": "${SendingRegion}"}],
              ["AWS/SMSVoice", "TextMessageMonthlySpend", {"region": "${SendingRegion}"}],
              ["AWS/SMSVoice", "VoiceMessageMonthlySpend", {"region": "${SendingRegion}"}]]}},
            {"type": "log", "width": 8, "properties": {"title": "Busiest sources", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter ispresent(source) | stats count_distinct(request_id) as n by source | sort n desc | limit 20"}},
            {"type": "metric", "width": 8, "properties": {"title": "Failed logins and account changes", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Onetime", "FailedLogins", "service", "${AWS::StackName}"],
              ["Onetime", "AccountChanges", "service", "${AWS::StackName}"]]}},
            {"type": "log", "width": 8, "properties": {"title": "Busiest accounts", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter ispresent(account) | stats count(*) as n by account | sort n desc | limit 20"}},
            {"type": "log", "width": 8, "properties": {"title": "Resets and address changes within a day of a verification", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter message = 'account_changed' and since_verified < 86400 | fields account, change, since_verified | limit 50"}},
            {"type": "metric", "width": 8, "properties": {"title": "Redemptions", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Onetime", "Redemptions", "service", "${AWS::StackName}"],
              ["Onetime", "RedemptionMisses", "service", "${AWS::StackName}"],
              ["Onetime", "MassGuessing", "service", "${AWS::StackName}"]]}},
            {"type": "log", "width": 8, "properties": {"title": "Code-space occupancy, %", "region": "${AWS::Region}", "view": "table",
              "query": "SOURCE '${Logs}' | filter message = 'campaign_created' | stats max(occupancy) by length"}},
            {"type": "metric", "width": 8, "properties": {"title": "Errors and dead letters", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Onetime", "Faults", "service", "${AWS::StackName}"],
              ["Onetime", "Rejected", "service", "${AWS::StackName}"],
              ["AWS/ApiGateway", "5XXError", "ApiName", "${AWS::StackName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters.QueueName}", {"stat": "Maximum"}]]}}
          ]}
        - SendingRegion: !If [HasSmsRegion, !Ref SmsRegion, !Ref AWS::Region]

  # ---- Code and logs

  SharedLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
    Properties:
      ContentUri: layers/shared
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete

  # CloudFormation names it. A late line can bring a deleted group back, and after a rollback a fixed
  # name would then be taken.
  Logs:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: Delete
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !If [HasLogRetention, !Ref LogRetentionDays, 30]
      KmsKeyId: *kms-key

  RecordKeyUsesLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !If [HasLogRetention, !Ref LogRetentionDays, 30]
      KmsKeyId: *kms-key

  AuditLog:
    Type: AWS::Logs::LogGroup
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      RetentionInDays: !If [HasLogRetention, !Ref LogRetentionDays, 365]
      KmsKeyId: *kms-key

  # ---- Data and keys, which outlive the stack

  Table:
    Type: AWS::DynamoDB::Table
    Condition: MakesTable
    DeletionPolicy: Retain # Also after a failed first deploy, whose rollback could not delete it.
    UpdateReplacePolicy: Retain
    Properties:
      DeletionProtectionEnabled: true
      SSESpecification: !If [HasKmsKey, { SSEEnabled: true, SSEType: KMS, KMSMasterKeyId: !Ref KmsKeyArn }, !Ref AWS::NoValue]
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      StreamSpecification: { StreamViewType: NEW_AND_OLD_IMAGES }

  # Never edit a GenerateSecretString: CloudFormation would generate a new key, and without the
  # old root key nothing in the table can be found again.
  RootSecret:
    Type: AWS::SecretsManager::Secret
    Condition: MakesSecrets
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/root-key
      KmsKeyId: *kms-key
      Description: Keys every digest in the table. It must never be replaced.
      GenerateSecretString: { SecretStringTemplate: "{}", GenerateStringKey: key, PasswordLength: 64, ExcludePunctuation: true }

  SigningSecret:
    Type: AWS::SecretsManager::Secret
    Condition: MakesSecrets
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/signing-key
      KmsKeyId: *kms-key
      Description: Signs tokens.
      GenerateSecretString: { SecretStringTemplate: "{}", GenerateStringKey: key, PasswordLength: 64, ExcludePunctuation: true }

  AdminSecret:
    Type: AWS::SecretsManager::Secret
    Condition: MakesSecrets
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/admin-key
      KmsKeyId: *kms-key
      Description: The bearer key of your backend.
      GenerateSecretString: { SecretStringTemplate: "{}", GenerateStringKey: key, PasswordLength: 48, ExcludePunctuation: true }

  # Never edit this SecretString either: CloudFormation would write it over the team's keys.
  ApiKeysSecret:
    Type: AWS::SecretsManager::Secret
    Condition: MakesSecrets
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/api-keys
      KmsKeyId: *kms-key
      Description: The digests of the keys that `onetime keys create` has made.
      SecretString: '{"keys": {}}'

  WebhookSecret:
    Type: AWS::SecretsManager::Secret
    Condition: MakesSecrets
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Name: !Sub ${AWS::StackName}/webhook-key
      KmsKeyId: *kms-key
      Description: Signs webhooks. For your receiver's secret, run onetime webhooks secret.
      GenerateSecretString: { SecretStringTemplate: "{}", GenerateStringKey: key, PasswordLength: 64, ExcludePunctuation: true }

  # ---- Secrets that go with the stack, since a deploy makes them again

  AdminDigestsSecret: # DigestKeys fills it.
    Type: AWS::SecretsManager::Secret
    Properties:
      Name: !Sub ${AWS::StackName}/admin-digests
      KmsKeyId: *kms-key
      Description: The digests by which the functions recognise the admin key.
      SecretString: '{"key": ""}'

  WebhookUrlSecret:
    Type: AWS::SecretsManager::Secret
    Condition: HasWebhook
    Properties:
      Name: !Sub ${AWS::StackName}/webhook-url
      KmsKeyId: *kms-key
      SecretString: !Sub '{"key": "${WebhookUrl}"}'

  TurnstileSecret:
    Type: AWS::SecretsManager::Secret
    Condition: HasCaptcha
    Properties:
      Name: !Sub ${AWS::StackName}/turnstile-key
      KmsKeyId: *kms-key
      SecretString: !Sub '{"key": "${TurnstileSecretKey}"}'

  # ---- Permissions. Each function lists the ones that it uses.

  Basics: # Every function but RecordKeyUses has this.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # SAM lets each function write to any log group.
          - { Effect: Deny, Action: "logs:*", Resource: !GetAtt AuditLog.Arn }
          - *use-kms-key

  UseRootKey:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub ["arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/root-key-??????", *secrets]

  UseCaptchaKey:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/turnstile-key-??????

  CheckApiKeys:
    Type: AWS::IAM::ManagedPolicy
    DependsOn: KeyDigests # In an upgrade, the digests have to be there before the key is out of reach.
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource:
              - !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/admin-digests-??????
              - !Sub ["arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/api-keys-??????", *secrets]

  UseSigningKey:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub ["arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/signing-key-??????", *secrets]

  UseOutbox:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: ["sqs:SendMessage*", "sqs:ChangeMessageVisibility"], Resource: [!GetAtt Jobs.Arn, !GetAtt Invitations.Arn, !GetAtt Lapses.Arn] }
          - { Effect: Allow, Action: "events:PutEvents", Resource: !GetAtt Events.Arn }

  QueueReports:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: "sqs:SendMessage*", Resource: [!GetAtt Jobs.Arn, !GetAtt Invitations.Arn] }]

  UseProviderKeys:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - &provider-keys
            Effect: Allow
            Action: secretsmanager:GetSecretValue
            Resource: !Sub ["arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${Secrets}/providers/*", *secrets]

  SendMessages: # Routes are in the policy, which this template cannot see. So it covers every kind.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # A phone number has no ARN, so this allows everything that is not a topic.
          - { Effect: Allow, Action: "sns:Publish", NotResource: !Sub "arn:${AWS::Partition}:sns:*:*:*" }
          - Effect: Allow # SNS delivers through End User Messaging too.
            Action: ["sms-voice:SendTextMessage", "sms-voice:SendVoiceMessage"]
            Resource: "*"
          - { Effect: Allow, Action: "social-messaging:SendWhatsAppMessage", Resource: "*" }
          - *provider-keys
          - !If
            - HasSmsFunction
            - { Effect: Allow, Action: "lambda:InvokeFunction", Resource: !Ref SmsFunctionArn }
            - !Ref AWS::NoValue
          - !If
            - HasProviderFunctions
            - { Effect: Allow, Action: "lambda:InvokeFunction", Resource: !Split [",", !Ref ProviderFunctionArns] }
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: ["ses:SendEmail", "ses:SendRawEmail"] # SES may count a mail with a logo as raw.
            Resource: "*" # The identity may be the address or its domain; the condition narrows it.
            Condition:
              StringEqualsIfExists:
                ses:FromAddress: !Split [",", !Sub "${EmailSender},${BrandSenders}"]

  # ---- Permissions on the table: for each job, the items that it reads and those that it writes.
  # docs/stored-format.md says what each key holds. One statement covers all the keys of a call, so
  # a transaction passes whether AWS judges its items one by one or together.

  SendCodes:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: &reading ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"]
            Resource: &table !If
              - HasExistingTable
              - !Sub arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${ExistingTable}
              - !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", "event#*", "limit#*", "message#*", "range#*", "refused#*", shortages, "sid#*",
                   "source#*", "to#*"]
          - Effect: Allow
            Action: &writing ["dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem"]
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["budget#*", "event#*", "limit#*", "message#*", "range#*", "refused#*", shortages, "sid#*",
                   "source#*", "to#*"]

  CheckCodes:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["sid#*", "to#*"] } }
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["to#*"] } }

  ReadCodes:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": [blocks, "report#*", "sid#*", "to#*"] } }

  SpendProofs:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["proof#*"] } }
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["proof#*"] } }

  QueueMessages: # For requests that only leave a job for the worker.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", "event#*", "job#*", "limit#*", "list#addressed#*", "login#*", "range#*",
                   "refused#*", "replay#*", shortages, "source#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["event#*", "job#*", "limit#*", "list#addressed#*", "refused#*", "replay#*", shortages, "source#*"]

  CreateLinks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", "event#*", "job#*", "limit#*", "link#*", "list#addressed#*", "range#*",
                   "refused#*", "series#*", shortages, "source#*", "to#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["event#*", "job#*", "limit#*", "link#*", "list#addressed#*", "refused#*", "series#*", shortages,
                   "source#*", "to#*"]

  ReadLinks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["link#*", "series#*"] } }

  ReadAccounts:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", backfill, "chain#*", "list#accounts", "list#sessions#*", migration, "passkey#*"]

  ChangeAccounts:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", backfill, blocks, "budget#*", "chain#*", "challenge#*", "count#*", "event#*",
                   "format#*", "imported#*", "job#*", "limit#*", "link#*", "list#accounts", "list#addressed#*",
                   "list#holders#*", "list#sessions#*", "login#*", migration, "passkey#*", "proof#*", "range#*",
                   "refused#*", "replay#*", "series#*", shortages, "source#*", "to#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", "chain#*", "challenge#*", "count#*", "event#*", "imported#*", "job#*", "limit#*",
                   "link#*", "list#accounts", "list#addressed#*", "list#holders#*", "list#sessions#*", "login#*",
                   "passkey#*", "proof#*", "refused#*", "replay#*", "series#*", shortages, "source#*", "to#*"]

  ChangeSessions:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", "chain#*", "event#*", "list#sessions#*", "replay#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["chain#*", "event#*", "list#sessions#*", "replay#*"]

  ChangeAuthenticators: # Those of your own users. An account's is in the account's item.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["authenticator#*", "event#*", "replay#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["authenticator#*", "event#*", "replay#*"]

  ReadPasskeys:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["passkey#*", "passkeys#*"] } }

  ChangePasskeys:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["challenge#*", "event#*", "passkey#*", "passkeys#*", "replay#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["challenge#*", "event#*", "passkey#*", "passkeys#*", "replay#*"]

  ReadCampaigns:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [backfill, "campaign#*", "list#campaigns", migration, "totals#*"]

  ChangeCampaigns:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["batch#*", "campaign#*", "list#campaigns", "lost#*", "redeem#*", "replay#*", "sequence#*",
                   "space#*", "spare#*", "totals#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["batch#*", "campaign#*", "list#campaigns", "lost#*", "redeem#*", "replay#*", "sequence#*",
                   "space#*", "spare#*", "totals#*"]

  UseRedeemCodes: # It reads accounts to check a session.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", "campaign#*", "chain#*", "event#*", "held#*", "job#*", "limit#*", "list#uses#*",
                   migration, "redeem#*", "redemption#*", "replay#*", "subject#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["event#*", "held#*", "job#*", "limit#*", "list#uses#*", "redeem#*", "redemption#*", "replay#*",
                   "subject#*"]

  LookThingsUp: # It writes only to count the lookups of unknown redeem codes.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", "authenticator#*", backfill, blocks, "budget#*", "campaign#*", "chain#*", "job#*",
                   "limit#*", "link#*", "list#*", "login#*", "message#*", migration, "passkey#*", "passkeys#*",
                   "range#*", "redeem#*", "redemption#*", "refused#*", "report#*", "series#*", shortages, "subject#*",
                   "to#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition: { "ForAllValues:StringLike": { "dynamodb:LeadingKeys": ["limit#*"] } }

  ReadStatus:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", counts, migration, "range#*", shortages]

  EraseAddresses:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", backfill, "event#*", "job#*", "link#*", "list#addressed#*", "list#holders#*",
                   "login#*", "message#*", migration, "refused#*", "replay#*", "report#*", "series#*", "sid#*",
                   "to#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["event#*", "job#*", "link#*", "list#addressed#*", "message#*", "refused#*", "replay#*", "report#*",
                   "series#*", "sid#*", "to#*"]

  ChangeBlocks:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", "range#*", "replay#*", shortages]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  [blocks, "budget#*", "range#*", "replay#*", shortages]

  KeepTotals:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["budget#*", "count#*", "counted#*", counts, "event#*", "held#*", "range#*", "source#*", "totals#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["budget#*", "count#*", "counted#*", counts, "event#*", "held#*", "range#*", "source#*", "totals#*"]

  DoJobs: # Jobs send recovery messages, let holds lapse, and catch up on totals and reports.
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", backfill, blocks, "budget#*", "campaign#*", "count#*", "counted#*", counts, "event#*",
                   "format#*", "held#*", "job#*", "limit#*", "link#*", "list#addressed#*", "list#holders#*",
                   "login#*", "message#*", migration, "range#*", "redeem#*", "redemption#*", "refused#*", "report#*",
                   "series#*", shortages, "source#*", "subject#*", "to#*", "totals#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["account#*", "budget#*", "count#*", "counted#*", counts, "event#*", "held#*", "job#*", "limit#*",
                   "link#*", "list#addressed#*", "list#holders#*", "login#*", "message#*", "range#*", "redeem#*",
                   "redemption#*", "refused#*", "report#*", "series#*", shortages, "source#*", "subject#*", "to#*",
                   "totals#*"]

  RecordReports:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: *reading
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["count#*", "event#*", "link#*", "message#*", "report#*", "series#*", "to#*"]
          - Effect: Allow
            Action: *writing
            Resource: *table
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys:
                  ["count#*", "event#*", "link#*", "report#*", "series#*", "to#*"]

  UseWholeTable:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: "dynamodb:Scan", Resource: *table }
          - { Effect: Allow, Action: *reading, Resource: *table }
          - { Effect: Allow, Action: *writing, Resource: *table }

Outputs:
  Url:
    Description: The API's base URL, and the issuer of its tokens.
    Value: !If
      - HasPublicUrl
      - !Ref PublicUrl
      - !Sub https://${Api}.execute-api.${AWS::Region}.amazonaws.com/live
  AdminSecret:
    Description: The secret whose `key` is the admin key.
    Value: *admin-secret
  TableName:
    Value: *table-name
  SecretsPrefix:
    Description: What a later stack gives as ExistingSecrets.
    Value: *secrets-prefix
  RootSecret:
    Value: *root-secret
  AdminDigestsSecret:
    Value: !Ref AdminDigestsSecret
  WebhookUrlSecret:
    Condition: HasWebhook
    Value: !Ref WebhookUrlSecret
  LogGroup:
    Value: !Ref Logs
  AuditLog:
    Description: The log group that records every use of an API key.
    Value: !Ref AuditLog
  MigrateFunction:
    Value: !Ref MigrateTable
  ApiId:
    Value: !Ref Api
  SigningSecret:
    Value: *signing-secret
  ApiKeysSecret:
    Value: *api-keys-secret
  WebhookSecret:
    Value: *webhook-secret
  WebhookQueue:
    Value: !Ref Webhooks
  WebhookDeadLetters:
    Value: !Ref WebhookDeadLetters
  SmsLoggingRole:
    Condition: CreatesSmsLogs
    Description: Give this to SNS as DeliveryStatusIAMRole.
    Value: !GetAtt SmsLoggingRole.Arn
  EventBus:
    Description: Where the stack's events go.
    Value: !Ref Events
  DomainTarget:
    Condition: HasDomain
    Description: Point your domain's CNAME here.
    Value: !GetAtt Domain.RegionalDomainName
