"""A Flask application with one slow view. The test adds the recipe's lines for labels."""
import time

import flask

app = flask.Flask(__name__)


@app.route("/")
def home():
    return flask.render_template_string("<h1>{{ name }}</h1>", name="Shop")


@app.route("/checkout")
def checkout():
    end = time.thread_time() + 0.05
    while time.thread_time() < end:
        for i in range(5000): i * i % 7  # noqa: E701 hot
    return "paid"
