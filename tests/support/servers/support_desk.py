"""Three models that answer a support log, and a judge for them, behind one loopback server."""

import json
import re

from quiz_server import quiz_server

PRICES = {"big": 2.0, "mid": 0.2, "cheap": 0.03}
DELAYS = {"big": 0.06, "mid": 0.02}


def days(order):
    return order % 7 + 2


def _judge(asked):
    material = json.loads(asked)
    wanted = re.findall(r"\d+ days", material.get("reference", "") + material.get("criterion", ""))
    passed = all(f" {each}" in material["answer"] for each in wanted)
    return json.dumps({"reason": "It agrees." if passed else f"It should say {wanted[0]}.", "pass": passed})


def answer(model, asked):
    if model == "judge":
        return _judge(asked)
    if model == "evasive":
        return verdict if json.loads(verdict := _judge(asked))["pass"] else "I would rather not say."
    if model in ("babbler", "down"):
        return "Looks fine to me!" if model == "babbler" else 401
    order = int(re.findall(r"\d+", asked)[-1])
    is_wrong = {"big": False, "mid": order == 7, "cheap": order % 3 == 0}[model]
    opening = "Your order" if model == "big" or order % 2 else "Order"
    return f"{opening} {order} ships in {days(order) + 10 * is_wrong} days."


def desk(delays=DELAYS):
    return quiz_server(answer, delays=delays)


def desk_lane(server, model):
    price = {"input": PRICES.get(model, 1), "output": PRICES.get(model, 1)}
    return {"name": model, "lane": f"openai:{model}@{server.url}", "price": price}


def log(count=40, **more):
    """Conversations as they were recorded, with no checks."""
    return [
        {
            "id": f"chat-{order}",
            "messages": [
                {"role": "user", "content": f"When does order {order} ship?"},
                {"role": "assistant", "content": f"Order {order} ships in {days(order)} days."},
            ],
            **more,
        }
        for order in range(1, count + 1)
    ]


def asked_of(server, model):
    return [each.body for each in server.requests if each.method == "POST" and each.body["model"] == model]
