"""Amazon Bedrock's Converse API. boto3 finds the credentials, and writes and signs each request."""

import os
import re
from functools import partial
from typing import Any

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model

from ipd_env.support import require_extra
from ipd_llm_policies._calls import FatalModelError
from ipd_llm_policies._models.address import Address
from ipd_llm_policies._models.exchange import intercept
from ipd_llm_policies._models.keys import AwsCredentials, Key

_REGION_IN_NAME = re.compile(r"(?:bedrock-runtime(?:-fips)?\.|:bedrock:)([a-z]+(?:-[a-z]+)+-\d+)[.:]")
_ANY_REGION = "us-east-1"  # for a request that is neither signed nor addressed by its region


def bedrock_model(address: Address, key: Key) -> Model:
    require_extra("boto3", "bedrock")
    from botocore.exceptions import BotoCoreError, ClientError
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    try:
        provider = BedrockProvider(bedrock_client=_client(address, key))
    except (BotoCoreError, ClientError) as error:
        raise FatalModelError(f"{address}: {aws_trouble(error)}") from None
    settings: Any = {"bedrock_inference_profile": address.deployment}
    profile: Any = provider.model_profile(address.model) or {}
    # This is pydantic-ai's own default for Claude. Given, it doesn't make it ask for a stream.
    if limit := profile.get("anthropic_max_output_tokens"):
        settings["max_tokens"] = limit
    # A thinking budget that doesn't fit is refused, where pydantic-ai would lower it without a word.
    strict: Any = {"anthropic_fits_thinking_budget_to_max_tokens": False}
    try:
        return BedrockConverseModel(address.model, provider=provider, profile=strict, settings=settings)
    except UserError:
        raise FatalModelError(
            f"{address} is not served by Bedrock's Converse API: name its OpenAI-compatible URL, as in "
            "compatible:MODEL@URL(api_key_env=AWS_BEARER_TOKEN_BEDROCK)"
        ) from None


def aws_trouble(error: Exception) -> str:
    """What a credential command prints may be secret, so it is not repeated."""
    kind = type(error).__name__
    cause = kind if kind in ("CredentialRetrievalError", "MetadataRetrievalError") else f"{kind}: {error}"
    return f"the AWS settings or credentials can't be used; a login may have expired ({cause})"


def _client(address: Address, key: Key) -> Any:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    session, signs = boto3.Session(), isinstance(key, AwsCredentials)
    named = _REGION_IN_NAME.search(f"{address.url} {address.deployment or address.model}")
    region = named[1] if named else os.environ.get("AWS_REGION") or session.region_name
    if not region and (signs or (key.secret and not address.url)):
        raise FatalModelError(f"{address} needs a region: set AWS_REGION, for example to us-east-1")
    if signs:
        if (credentials := session.get_credentials()) is None:
            raise FatalModelError(
                f"{address} needs credentials: set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key, or "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
            )
        key.also_hide(*credentials.get_frozen_credentials()[:3])
    # Unless it is to sign, boto3 looks for no credentials. Its retries are off: ours share limits.
    config = Config(signature_version="v4" if signs else UNSIGNED, retries={"total_max_attempts": 1})
    client = session.client("bedrock-runtime", region or _ANY_REGION, endpoint_url=address.url, config=config)
    client.meta.events.register("before-send", partial(_stand_in, key))
    return client


def _stand_in(key: Key, request: Any, **_: Any) -> Any:
    from botocore.awsrequest import AWSResponse

    headers = {
        name: value.decode() if isinstance(value, bytes) else value for name, value in request.headers.items()
    }
    if key.secret:
        headers["Authorization"] = f"Bearer {key.secret}"
    key.also_hide(headers.get("X-Amz-Security-Token"))  # it is renewed, and a signature error repeats it
    received = intercept(request.url, headers, request.body)
    response = AWSResponse(request.url, received.status, received.headers, None)
    response._content = key.redact(received.content.decode(errors="replace")).encode()  # boto3 logs it
    return response
