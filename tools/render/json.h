// Writing JSON.
#ifndef PROFRT_TOOLS_RENDER_JSON_H_
#define PROFRT_TOOLS_RENDER_JSON_H_

#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

#include "tools/base/text.h"

namespace profrt::tools {

// The output is ASCII, whatever bytes the strings hold.
class Json {
 public:
  template <typename T>
  void Value(const T& value) {
    if constexpr (std::is_invocable_v<T>) {
      value();
    } else if constexpr (std::is_null_pointer_v<T>) {
      writer_.Null();
    } else if constexpr (std::same_as<T, bool>) {
      writer_.Bool(value);
    } else if constexpr (std::floating_point<T>) {
      writer_.Double(value);
    } else if constexpr (std::unsigned_integral<T>) {
      writer_.Uint64(value);
    } else if constexpr (std::integral<T>) {
      writer_.Int64(value);
    } else {
      const std::string text = ValidUtf8(value);
      writer_.String(text.data(), text.size());
    }
  }

  // `value` may be a function that writes it.
  template <typename T>
  void Field(const char* key, const T& value) {
    writer_.Key(key);
    Value(value);
  }

  template <typename Fill>
  void Object(const Fill& fill) {
    writer_.StartObject();
    fill();
    writer_.EndObject();
  }

  template <typename Fill>
  void Array(const Fill& fill) {
    writer_.StartArray();
    fill();
    writer_.EndArray();
  }

  template <typename Items>
  void Values(const Items& items) {
    Array([&] {
      for (const auto& item : items) Value(item);
    });
  }

  // A field that holds an array, in which `write(item)` puts a value for each item.
  template <typename Items, typename Write>
  void List(const char* key, const Items& items, const Write& write) {
    writer_.Key(key);
    Array([&] {
      for (const auto& item : items) write(item);
    });
  }

  // The same, where each value is an object and `fill(item)` writes its fields.
  template <typename Items, typename Fill>
  void Objects(const char* key, const Items& items, const Fill& fill) {
    List(key, items, [&](const auto& item) { Object([&] { fill(item); }); });
  }

  std::string Text() const { return std::string(buffer_.GetString(), buffer_.GetSize()) + "\n"; }

 private:
  rapidjson::StringBuffer buffer_;
  rapidjson::Writer<rapidjson::StringBuffer, rapidjson::UTF8<>, rapidjson::ASCII<>> writer_{
      buffer_};
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_JSON_H_
