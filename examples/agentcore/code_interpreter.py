"""A tool that runs Python in AgentCore Code Interpreter. Its grant, for app.py:

stack.allow_tools([f"bedrock-agentcore:{a}" for a in ("StartCodeInterpreterSession", "InvokeCodeInterpreter", "StopCodeInterpreterSession")], ["arn:aws:bedrock-agentcore:*:aws:code-interpreter/aws.codeinterpreter.v1"])
"""  # noqa: E501

import logging

import boto3
from botocore.config import Config

from sennit import tool
from sennit.tools.tool import ToolResult

INTERPRETER = "aws.codeinterpreter.v1"
SECONDS = 120

# No retries: botocore would run slow code a second time.
agentcore = boto3.client(
    "bedrock-agentcore", config=Config(read_timeout=SECONDS, retries={"total_max_attempts": 1})
)


@tool(timeout=SECONDS + 30)
def run_python(code: str) -> ToolResult:
    """Run Python in a new sandbox, and return what it prints. Nothing is kept between calls.

    Args:
        code: A whole program.
    """
    started = agentcore.start_code_interpreter_session(
        codeInterpreterIdentifier=INTERPRETER, sessionTimeoutSeconds=SECONDS
    )
    session = {"codeInterpreterIdentifier": INTERPRETER, "sessionId": started["sessionId"]}
    try:
        reply = agentcore.invoke_code_interpreter(
            **session, name="executeCode", arguments={"language": "python", "code": code}
        )
        results = [event["result"] for event in reply["stream"]]
    finally:
        try:
            agentcore.stop_code_interpreter_session(**session)
        except Exception as error:  # It must not replace the result, or the first error.
            logging.getLogger(__name__).warning("The sandbox is left to its timeout: %s", error)
    parts = [part for result in results for part in result["content"]]
    text = "\n".join(part.get("text", f"[Left out: output of the type {part['type']}.]") for part in parts)
    return ToolResult(text or "It printed nothing.", error=any(result.get("isError") for result in results))
