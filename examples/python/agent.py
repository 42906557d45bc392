"""An agent's tools, guarded by the mayflow service. It needs only the standard library.

    mayflow serve --policy examples/python/mayflow.yaml
    export MAYFLOW_TOKEN=$(mayflow keys create mia@corp.example --role host)
    python3 examples/python/agent.py
"""

import json
import os
import time
import urllib.error
import urllib.request
import uuid
from typing import Any, Callable

URL = os.environ.get("MAYFLOW_URL", "http://127.0.0.1:7436")


def api(token: str, path: str, **body: Any) -> dict[str, Any]:
    """A POST, or with no body a GET. It raises unless the service decides, so no tool runs unchecked."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode() if body else None, headers)
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)
    except urllib.error.HTTPError as error:
        raise RuntimeError(error.read().decode()) from None


def call(token: str, tool: Callable[..., Any], **args: Any) -> str:
    """Runs a tool if mayflow admits the call, and gives the text that the model may see."""
    admission = api(token, "/v1/admit", tool=tool.__name__, args=args)
    while request := admission.get("refusal", {}).get("request"):
        print(f"Waiting for approval at {URL}/#/inbox/{request}", flush=True)
        while request in api(token, "/v1/status")["pending"]:
            time.sleep(1)
        admission = api(token, "/v1/admit", resume=request)
    if not admission["ok"]:
        return admission["refusal"]["message"]
    try:
        outcome = {"value": tool(**admission["args"])}
    except Exception as error:  # An error may quote private data, so it is labelled too.
        outcome = {"error": str(error)}
    result = api(token, "/v1/settle", ticket=admission["ticket"], **outcome)
    return result["text"] if result["ok"] else result["refusal"]["message"]


def read_pricing() -> str:
    return "Our floor price is 40 euros."


def send_email(to: str, body: str) -> str:
    return f"Sent {len(body)} characters to {to}."


if __name__ == "__main__":
    task = api(os.environ["MAYFLOW_TOKEN"], "/v1/tasks", conversation=str(uuid.uuid4()))["token"]
    pricing = call(task, read_pricing)
    print(call(task, send_email, to="fran@corp.example", body=pricing))
    print(call(task, send_email, to="buyer@acme.example", body=pricing))
