import subprocess
import sys
from itertools import chain
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from memesift.schema.errors import Problem
from memesift.schema.label import LabelRequest
from memesift.schema.submission import Submission
from memesift.v1 import moderation_pb2
from memesift_client.replies import LabelReceipt, PolicyVerdict, Refusal, Statement, Verdict


def test_the_stubs_match_the_proto_file(tmp_path):
    root = Path(__file__).parents[3] / "proto"
    protoc = [sys.executable, "-m", "grpc_tools.protoc"]  # imported beside conda's PyTorch, it crashes
    subprocess.run([*protoc, f"-I{root}", f"-o{tmp_path / 'out'}", "memesift/v1/moderation.proto"], check=True)
    [compiled] = FileDescriptorSet.FromString((tmp_path / "out").read_bytes()).file
    for message in compiled.message_type:
        for field in chain(message.field, *(entry.field for entry in message.nested_type)):
            field.ClearField("json_name")  # which the generator leaves out
    assert compiled == FileDescriptorProto.FromString(moderation_pb2.DESCRIPTOR.serialized_pb), "run `make proto`"


def test_grpc_has_the_fields_of_http():
    def fields(message):
        return set(message.DESCRIPTOR.fields_by_name)

    assert fields(moderation_pb2.ClassifyRequest) == set(Submission.model_fields)
    assert fields(moderation_pb2.ClassifyResponse) == {*Verdict.model_fields, *Refusal.model_fields}
    assert fields(moderation_pb2.LabelRequest) == set(LabelRequest.model_fields)
    assert fields(moderation_pb2.PolicyVerdict) == set(PolicyVerdict.model_fields)
    assert fields(moderation_pb2.LabelResponse) == {*LabelReceipt.model_fields, "hateful"} - {"undone_at", "undone_by"}
    assert fields(moderation_pb2.Statement) == set(Statement.model_fields)
    assert fields(moderation_pb2.Problem) == set(Problem.model_fields)
