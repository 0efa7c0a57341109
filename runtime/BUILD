# What a BUILD file selects on. They hold in a native build as in a cross build.
package(default_visibility = ["//visibility:public"])

config_setting(
    name = "x86_64",
    constraint_values = ["@platforms//cpu:x86_64"],
)

config_setting(
    name = "arm64",
    constraint_values = ["@platforms//cpu:aarch64"],
)

# Anything else is glibc.
config_setting(
    name = "musl",
    constraint_values = ["//third_party:libc_musl"],
)
