"""A Celery application with one slow task, whose broker is a folder."""
import pathlib
import time

import celery  # type: ignore

app = celery.Celery("tasks", broker="filesystem://")
app.conf.broker_transport_options = {
    "data_folder_in": "queue", "data_folder_out": "queue", "polling_interval": 0.05}
app.conf.worker_max_tasks_per_child = 1


@app.task
def invoice(number):
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for i in range(5000): i * i % 7  # noqa: E701 hot
    pathlib.Path(f"invoice-{number}").touch()
