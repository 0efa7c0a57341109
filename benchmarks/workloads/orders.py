"""A Flask application that renders a page of orders."""
import json

import flask

app = flask.Flask(__name__)
ORDERS = json.dumps([{"id": i, "item": f"item <{i}>", "price": i * 1.5} for i in range(50)])
PAGE = app.jinja_env.from_string(
    "{% for o in orders %}<p>{{ o.id }} {{ o.item|title }} {{ o.price|round(1) }}{% endfor %}")


@app.route("/page")
def page() -> str:
    return flask.render_template(PAGE, orders=json.loads(ORDERS))
