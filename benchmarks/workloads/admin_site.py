"""Django's admin pages, whose stacks are deep and varied.

Run as a program, it makes the database and prints a script by which wrk visits the pages.
"""
import django  # type: ignore[import]
from django.conf import settings  # type: ignore[import]

settings.configure(
    SECRET_KEY="benchmark", ALLOWED_HOSTS=["127.0.0.1"], ROOT_URLCONF=__name__, STATIC_URL="/s/",
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db"}},
    INSTALLED_APPS=[f"django.contrib.{app}"
                    for app in ("admin", "auth", "contenttypes", "sessions", "messages")],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True,
                "OPTIONS": {"context_processors": [
                    "django.template.context_processors.request",
                    "django.contrib.auth.context_processors.auth",
                    "django.contrib.messages.context_processors.messages"]}}])
django.setup()

from django.contrib import admin, auth  # type: ignore[import]  # noqa: E402
from django.core import management, wsgi  # type: ignore[import]  # noqa: E402
from django.urls import path  # type: ignore[import]  # noqa: E402

urlpatterns = [path("admin/", admin.site.urls)]
app = wsgi.get_wsgi_application()

if __name__ == "__main__":
    from django.test import Client  # type: ignore[import]

    management.call_command("migrate", verbosity=0)
    users = auth.get_user_model().objects
    for number in range(30):
        users.create(username=f"user{number}")
    client = Client()
    client.force_login(users.create_superuser("admin"))
    print(f"""
        wrk.headers.Cookie = "sessionid={client.cookies['sessionid'].value}"
        local pages = {{"", "auth/user/", "auth/user/3/change/", "auth/group/add/",
                        "auth/user/?q=1"}}
        function request() return wrk.format(nil, "/admin/" .. pages[math.random(#pages)]) end""")
