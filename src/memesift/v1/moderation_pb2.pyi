from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ClassifyRequest(_message.Message):
    __slots__ = ("image", "text", "ref", "sender", "store", "caption", "country")
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    CAPTION_FIELD_NUMBER: _ClassVar[int]
    COUNTRY_FIELD_NUMBER: _ClassVar[int]
    image: bytes
    text: str
    ref: str
    sender: str
    store: bool
    caption: str
    country: str
    def __init__(self, image: _Optional[bytes] = ..., text: _Optional[str] = ..., ref: _Optional[str] = ..., sender: _Optional[str] = ..., store: _Optional[bool] = ..., caption: _Optional[str] = ..., country: _Optional[str] = ...) -> None: ...

class ClassifyResponse(_message.Message):
    __slots__ = ("id", "ref", "score", "hateful", "decision", "source", "model_version", "warnings", "error", "label_id", "text_source", "language", "decided_by", "policies", "statement")
    class PoliciesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: PolicyVerdict
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[PolicyVerdict, _Mapping]] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    HATEFUL_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    LABEL_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_SOURCE_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    DECIDED_BY_FIELD_NUMBER: _ClassVar[int]
    POLICIES_FIELD_NUMBER: _ClassVar[int]
    STATEMENT_FIELD_NUMBER: _ClassVar[int]
    id: str
    ref: str
    score: float
    hateful: bool
    decision: str
    source: str
    model_version: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    error: Problem
    label_id: int
    text_source: str
    language: str
    decided_by: str
    policies: _containers.MessageMap[str, PolicyVerdict]
    statement: Statement
    def __init__(self, id: _Optional[str] = ..., ref: _Optional[str] = ..., score: _Optional[float] = ..., hateful: _Optional[bool] = ..., decision: _Optional[str] = ..., source: _Optional[str] = ..., model_version: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., error: _Optional[_Union[Problem, _Mapping]] = ..., label_id: _Optional[int] = ..., text_source: _Optional[str] = ..., language: _Optional[str] = ..., decided_by: _Optional[str] = ..., policies: _Optional[_Mapping[str, PolicyVerdict]] = ..., statement: _Optional[_Union[Statement, _Mapping]] = ...) -> None: ...

class Statement(_message.Message):
    __slots__ = ("policy", "revision", "text", "automated_detection", "automated_decision", "can_appeal", "appeal")
    POLICY_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    AUTOMATED_DETECTION_FIELD_NUMBER: _ClassVar[int]
    AUTOMATED_DECISION_FIELD_NUMBER: _ClassVar[int]
    CAN_APPEAL_FIELD_NUMBER: _ClassVar[int]
    APPEAL_FIELD_NUMBER: _ClassVar[int]
    policy: str
    revision: int
    text: str
    automated_detection: bool
    automated_decision: bool
    can_appeal: bool
    appeal: str
    def __init__(self, policy: _Optional[str] = ..., revision: _Optional[int] = ..., text: _Optional[str] = ..., automated_detection: _Optional[bool] = ..., automated_decision: _Optional[bool] = ..., can_appeal: _Optional[bool] = ..., appeal: _Optional[str] = ...) -> None: ...

class PolicyVerdict(_message.Message):
    __slots__ = ("score", "violates", "decision", "decided_by", "model_version", "label_id")
    SCORE_FIELD_NUMBER: _ClassVar[int]
    VIOLATES_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    DECIDED_BY_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    LABEL_ID_FIELD_NUMBER: _ClassVar[int]
    score: float
    violates: bool
    decision: str
    decided_by: str
    model_version: str
    label_id: int
    def __init__(self, score: _Optional[float] = ..., violates: _Optional[bool] = ..., decision: _Optional[str] = ..., decided_by: _Optional[str] = ..., model_version: _Optional[str] = ..., label_id: _Optional[int] = ...) -> None: ...

class ClassifyBatchRequest(_message.Message):
    __slots__ = ("items",)
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[ClassifyRequest]
    def __init__(self, items: _Optional[_Iterable[_Union[ClassifyRequest, _Mapping]]] = ...) -> None: ...

class ClassifyBatchResponse(_message.Message):
    __slots__ = ("results",)
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ClassifyResponse]
    def __init__(self, results: _Optional[_Iterable[_Union[ClassifyResponse, _Mapping]]] = ...) -> None: ...

class LabelRequest(_message.Message):
    __slots__ = ("id", "hateful", "ref", "review", "who", "reason", "scope", "source", "image", "meme", "clear_meme", "idempotency_key", "seen_until", "policy", "violates")
    ID_FIELD_NUMBER: _ClassVar[int]
    HATEFUL_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    REVIEW_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    MEME_FIELD_NUMBER: _ClassVar[int]
    CLEAR_MEME_FIELD_NUMBER: _ClassVar[int]
    IDEMPOTENCY_KEY_FIELD_NUMBER: _ClassVar[int]
    SEEN_UNTIL_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    VIOLATES_FIELD_NUMBER: _ClassVar[int]
    id: str
    hateful: bool
    ref: str
    review: str
    who: str
    reason: str
    scope: str
    source: str
    image: bytes
    meme: str
    clear_meme: bool
    idempotency_key: str
    seen_until: str
    policy: str
    violates: bool
    def __init__(self, id: _Optional[str] = ..., hateful: _Optional[bool] = ..., ref: _Optional[str] = ..., review: _Optional[str] = ..., who: _Optional[str] = ..., reason: _Optional[str] = ..., scope: _Optional[str] = ..., source: _Optional[str] = ..., image: _Optional[bytes] = ..., meme: _Optional[str] = ..., clear_meme: _Optional[bool] = ..., idempotency_key: _Optional[str] = ..., seen_until: _Optional[str] = ..., policy: _Optional[str] = ..., violates: _Optional[bool] = ...) -> None: ...

class LabelResponse(_message.Message):
    __slots__ = ("label_id", "hateful", "who", "source", "scope", "reason", "id", "ref", "created_at", "warnings", "posts_freed", "policy", "violates", "revision", "action")
    LABEL_ID_FIELD_NUMBER: _ClassVar[int]
    HATEFUL_FIELD_NUMBER: _ClassVar[int]
    WHO_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    POSTS_FREED_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    VIOLATES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    label_id: int
    hateful: bool
    who: str
    source: str
    scope: str
    reason: str
    id: str
    ref: str
    created_at: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    posts_freed: int
    policy: str
    violates: bool
    revision: int
    action: str
    def __init__(self, label_id: _Optional[int] = ..., hateful: _Optional[bool] = ..., who: _Optional[str] = ..., source: _Optional[str] = ..., scope: _Optional[str] = ..., reason: _Optional[str] = ..., id: _Optional[str] = ..., ref: _Optional[str] = ..., created_at: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., posts_freed: _Optional[int] = ..., policy: _Optional[str] = ..., violates: _Optional[bool] = ..., revision: _Optional[int] = ..., action: _Optional[str] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ("type", "title", "status", "code", "detail")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    type: str
    title: str
    status: int
    code: str
    detail: str
    def __init__(self, type: _Optional[str] = ..., title: _Optional[str] = ..., status: _Optional[int] = ..., code: _Optional[str] = ..., detail: _Optional[str] = ...) -> None: ...
