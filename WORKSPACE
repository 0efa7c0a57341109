workspace(name = "profrt")

load("//third_party:offline_rules.bzl", "offline_rules")
load("//third_party:system_libraries.bzl", "system_libraries")
load("//third_party/toolchains:sysroots.bzl", "sysroots")

offline_rules()

system_libraries()

sysroots()
