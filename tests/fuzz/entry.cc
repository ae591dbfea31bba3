// libFuzzer's entry. LAKELOAD_FUZZ names the target.

#include <cstdint>
#include <cstdlib>
#include <print>

#include "base/error.h"
#include "base/log.h"
#include "fuzz/targets.h"
#include "json/tokens.h"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace lakeload;
  static const fuzz::Target target = [] {
    SetLogStyle([](LogLevel, std::string_view) { return std::string(); });
    const char* name = std::getenv("LAKELOAD_FUZZ");
    return fuzz::kTargets.at(name != nullptr ? name : "");
  }();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const BadValue&) {
    return 0;
  } catch (const std::exception& failure) {
    if (Error::From(failure).kind() != ErrorKind::kInternal) return 0;
    std::println(stderr, "no clear error: {}", failure.what());
    std::abort();
  }
  return 0;
}
