from ._calls import CallKey as CallKey
from ._calls import ChatMessage as ChatMessage
from ._calls import FatalModelError as FatalModelError
from ._calls import Journal as Journal
from ._calls import Reply as Reply
from ._calls import Request as Request
from ._calls import TransportError as TransportError
