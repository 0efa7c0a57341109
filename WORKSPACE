workspace(name = "profrt")

load("//third_party:offline_rules.bzl", "offline_rules")

offline_rules()
