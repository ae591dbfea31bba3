#include <cmath>
#include <memory>
#include <random>

#include <openssl/evp.h>

#include "expression/compare.h"
#include "expression/decimal.h"
#include "expression/function.h"
#include "expression/numbers.h"
#include "expression/printing.h"

// The functions that need no module, and the methods of numbers.
namespace lakeload::python {
namespace {

Value Hexadecimal(std::string_view bytes, Arena& arena) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  char* const start = arena.Allocate(2 * bytes.size());
  char* end = start;
  for (const char byte : bytes) {
    *end++ = kDigits[static_cast<unsigned char>(byte) >> 4];
    *end++ = kDigits[byte & 0xF];
  }
  return Str({start, end});
}

// Looking the algorithm up and making a context would each cost more than hashing a short string.
class Hasher {
 public:
  explicit Hasher(const char* algorithm)
      : digest_(EVP_MD_fetch(nullptr, algorithm, nullptr), EVP_MD_free), context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {}

  Value Hash(const Call& call) {
    const std::string_view text = call.Text(0);
    std::array<unsigned char, EVP_MAX_MD_SIZE> bytes;
    unsigned size = 0;
    if (!digest_ || !context_ || EVP_DigestInit_ex2(context_.get(), digest_.get(), nullptr) != 1 ||
        EVP_DigestUpdate(context_.get(), text.data(), text.size()) != 1 ||
        EVP_DigestFinal_ex(context_.get(), bytes.data(), &size) != 1)
      Raise("this machine's OpenSSL does not offer {}", call.name);
    return Hexadecimal({reinterpret_cast<const char*>(bytes.data()), size}, call.arena);
  }

 private:
  std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> digest_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_;
};

Value Md5(const Call& call) {
  thread_local Hasher hasher("MD5");
  return hasher.Hash(call);
}

Value Sha256(const Call& call) {
  thread_local Hasher hasher("SHA256");
  return hasher.Hash(call);
}

Value RandomFraction(const Call& /*call*/) {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return Float(std::ldexp(static_cast<double>(generator() >> 11), -53));
}

Value ConvertToInt(const Call& call) {
  if (!call.Has(1) && !call.Has(0)) return Int(0);
  if (!call.Has(1) && call[0].is_number()) return Truncate(call[0], call.arena);
  if (!call[0].Is(Kind::kStr)) Raise("int cannot convert {}{}", Described(call[0]), call.Has(1) ? " with a base" : "");
  const int64_t base = call.Integer(1, 10);
  if (base < 0 || base == 1 || base > 36) Raise("the base for int must be 0, or from 2 to 36");
  const std::optional<Value> number = ParseInt(call[0].text, static_cast<int>(base), call.arena);
  if (!number) RaiseAbout(call[0].text, "int got a string that is not a whole number");
  return *number;
}

Value ConvertToFloat(const Call& call) {
  if (!call.Has(0)) return Float(0);
  if (call[0].is_number()) return Float(ToDouble(call[0]));
  if (!call[0].Is(Kind::kStr)) Raise("float cannot convert {}", Described(call[0]));
  const std::optional<double> number = ParseFloat(call[0].text);
  if (!number) RaiseAbout(call[0].text, "float got a string that is not a number");
  return Float(*number);
}

Value ConvertToSequence(Kind kind, const Call& call) {
  return NewCollection(kind, call.Has(0) ? Iterate(call[0], call.arena) : Items(), call.arena);
}

Value ConvertToDict(const Call& call) {
  if (call[0].Is(Kind::kDict)) return call[0];
  KeyedItems dict(Kind::kDict, call.arena);
  for (const Value& entry : call.Has(0) ? Iterate(call[0], call.arena) : Items()) {
    const Items pair = Iterate(entry, call.arena);
    if (pair.size() != 2) Raise("dict needs pairs of a key and a value");
    dict.Put(pair[0], pair[1]);
  }
  return dict.Finish();
}

Value DictFromKeys(const Call& call) {
  KeyedItems dict(Kind::kDict, call.arena);
  for (const Value& key : Iterate(call[0], call.arena)) dict.Put(key, call.Has(1) ? call[1] : None());
  return dict.Finish();
}

Rounding RoundingOf(const Call& call, size_t parameter) {
  constexpr auto kNames = std::to_array<std::string_view>({"ROUND_HALF_EVEN", "ROUND_HALF_UP", "ROUND_HALF_DOWN",
                                                           "ROUND_UP", "ROUND_DOWN", "ROUND_CEILING", "ROUND_FLOOR"});
  if (!call[parameter].is_given()) return Rounding::kHalfEven;
  const auto* const name = std::ranges::find(kNames, call.Text(parameter));
  if (name == kNames.end()) RaiseAbout(call.Text(parameter), "lakeload does not know this way of rounding");
  return static_cast<Rounding>(name - kNames.begin());
}

Value Quantize(const Call& call) {
  if (!call[0].is_int() && !call[0].Is(Kind::kDecimal))
    Raise("quantize needs a Decimal or an int, but got {}", Described(call[0]));
  const Decimal result = Decimal::Of(call.self).Rescaled(Decimal::Of(call[0]).exponent, RoundingOf(call, 1));
  if (std::ssize(result.digits) > Decimal::kPrecision)
    Raise("quantize would give more than {} digits", Decimal::kPrecision);
  return result.Rounded().ToValue(call.arena);
}

Value ToIntegral(const Call& call) {
  const Decimal number = Decimal::Of(call.self);
  return number.Rescaled(std::max<int64_t>(number.exponent, 0), RoundingOf(call, 0)).ToValue(call.arena);
}

Value Normalize(const Call& call) {
  Decimal number = Decimal::Of(call.self).Rounded().Trimmed();
  if (number.is_zero()) number.exponent = 0;
  return number.ToValue(call.arena);
}

Value WithSign(const Call& call, bool negative) {
  Decimal number = Decimal::Of(call.self);
  number.negative = negative;
  return number.ToValue(call.arena);
}

constexpr uint32_t kOnInt = On(Kind::kBool, Kind::kInt, Kind::kBigInt);
constexpr uint32_t kOnDecimal = On(Kind::kDecimal);

constexpr Function kBuiltins[] = {
    {kGlobal, "md5", "string", Md5},
    {kGlobal, "sha256", "string", Sha256},
    {kGlobal, "rand", "", RandomFraction},
    {kGlobal, "randint", "top",
     [](const Call& call) {
       return Truncate(Calculate(Operator::kMultiply, RandomFraction(call), call[0], call.arena), call.arena);
     }},
    {kGlobal, "int", "x? / base?", ConvertToInt},
    {kGlobal, "float", "x? /", ConvertToFloat},
    {kGlobal, "str", "object?", [](const Call& call) { return Str(call.Has(0) ? StrOf(call[0], call.arena) : ""); }},
    {kGlobal, "bool", "x? /", [](const Call& call) { return Bool(IsTruthy(call[0])); }},
    {kGlobal, "list", "items? /", [](const Call& call) { return ConvertToSequence(Kind::kList, call); }},
    {kGlobal, "tuple", "items? /", [](const Call& call) { return ConvertToSequence(Kind::kTuple, call); }},
    {kGlobal, "set", "items? /",
     [](const Call& call) { return call.Has(0) ? SetOf(call[0], call.arena) : ConvertToSequence(Kind::kSet, call); }},
    {kGlobal, "dict", "items? /", ConvertToDict},
    {kGlobal, "dict.fromkeys", "keys value? /", DictFromKeys},
    {On(Kind::kBytes), "hex", "", [](const Call& call) { return Hexadecimal(call.self.text, call.arena); }},
    {kOnInt, "bit_length", "", [](const Call& call) { return Int(ToBigInteger(call.self).bits()); }},
    {kOnInt | On(Kind::kFloat), "is_integer", "",
     [](const Call& call) { return Bool(call.self.is_int() || std::fmod(call.self.real, 1.0) == 0); }},
    {kOnDecimal, "quantize", "exp rounding?", Quantize},
    {kOnDecimal, "to_integral", "rounding?", ToIntegral},
    {kOnDecimal, "to_integral_value", "rounding?", ToIntegral},
    {kOnDecimal, "normalize", "", Normalize},
    {kOnDecimal, "copy_abs", "", [](const Call& call) { return WithSign(call, false); }},
    {kOnDecimal, "copy_negate", "", [](const Call& call) { return WithSign(call, !call.self.text.starts_with('-')); }},
    {kOnDecimal, "adjusted", "", [](const Call& call) { return Int(Decimal::Of(call.self).point() - 1); }},
    {kOnDecimal, "is_zero", "", [](const Call& call) { return Bool(!IsTruthy(call.self)); }},
    {kOnDecimal, "is_signed", "", [](const Call& call) { return Bool(call.self.text.starts_with('-')); }},
    {kOnDecimal, "is_nan", "", [](const Call& /*call*/) { return Bool(false); }},
    {kOnDecimal, "is_finite", "", [](const Call& /*call*/) { return Bool(true); }},
};

}  // namespace

std::span<const Function> BuiltinFunctions() { return kBuiltins; }

}  // namespace lakeload::python
