workspace(name = "profrt")

load("//third_party:offline_rules.bzl", "offline_rules")

offline_rules()

load("//third_party/toolchains:sysroots.bzl", "sysroots")

sysroots()
