"""Requests to an AWS service that speaks JSON, over the SDK's connections."""

import time
from typing import Any
from urllib.parse import urlsplit

from botocore.awsrequest import AWSPreparedRequest, AWSResponse
from botocore.exceptions import NoCredentialsError
from botocore.hooks import first_non_none_response
from botocore.httpsession import URLLib3Session
from botocore.utils import get_environ_proxies
from urllib3.connection import HTTPConnection

from onetime.core import aws
from onetime.core.aws_signature import Signer


class SignedPosts:
    """Posts where the given client would, with its credentials and timeouts. It never retries."""

    def __init__(self, sdk: aws.Client) -> None:
        service, config = sdk.meta.service_model, sdk.meta.config
        self._url = sdk.meta.endpoint_url.rstrip("/") + "/"
        address = urlsplit(self._url)
        self._headers = {
            "content-type": f"application/x-amz-json-{service.metadata['jsonVersion']}",
            "host": address.netloc,
        }
        self._target = service.metadata["targetPrefix"]
        self._signer = Signer(service.signing_name, sdk.meta.region_name, address.path)
        self._credentials = aws.session().get_credentials()
        self._hooks, self._hook = sdk.meta.events, f"before-send.{service.service_name}"
        timeouts: Any = config.connect_timeout, config.read_timeout
        self._connections = URLLib3Session(
            verify=aws.session().get_config_variable("ca_bundle") or True,
            proxies=get_environ_proxies(self._url),
            timeout=timeouts,
            socket_options=HTTPConnection.default_socket_options,  # Without Nagle's delay.
        )

    def post(self, operation: str, body: bytes) -> AWSResponse:
        """Return the response, whatever its status, or raise the SDK's error for a lack of one."""
        if self._credentials is None:
            raise NoCredentialsError
        headers: Any = self._signer.signed(
            self._headers | {"x-amz-target": f"{self._target}.{operation}"},
            body,
            self._credentials.get_frozen_credentials(),
            now=time.time(),
        )
        request = AWSPreparedRequest("POST", self._url, headers, body, stream_output=False)
        # The local stack answers in this hook, as it does for the SDK's own clients.
        answered: AWSResponse | None = first_non_none_response(
            self._hooks.emit(f"{self._hook}.{operation}", request=request)
        )
        return answered or self._connections.send(request)
