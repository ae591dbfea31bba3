#include "expression/big_integer.h"

#include <algorithm>
#include <new>

#include <openssl/bn.h>
#include <openssl/crypto.h>

#include "expression/value.h"

namespace lakeload::python {
namespace {

BN_CTX* Workspace() {
  thread_local const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> workspace(BN_CTX_new(), BN_CTX_free);
  if (!workspace) throw std::bad_alloc();
  return workspace.get();
}

[[noreturn]] void RaiseTooManyDigits() { Raise("a number has too many digits to calculate with"); }

}  // namespace

BigInteger::BigInteger(int64_t number) : number_(BN_new(), BN_free) {
  if (!number_) throw std::bad_alloc();
  if (number == 0) return;
  Check(BN_set_word(number_.get(), number < 0 ? -static_cast<uint64_t>(number) : number));
  BN_set_negative(number_.get(), number < 0 ? 1 : 0);
}

BigInteger::BigInteger(std::string_view text) : BigInteger() {
  if (text.size() > kMaxBits) RaiseTooManyDigits();
  BIGNUM* number = number_.get();
  Check(BN_dec2bn(&number, std::string(text).c_str()));
}

void BigInteger::Check(int status) const {
  if (status == 0) throw std::bad_alloc();
  if (bits() > kMaxBits) RaiseTooManyDigits();
}

std::string BigInteger::Text() const {
  if (bits() <= 64) return (is_negative() ? "-" : "") + std::to_string(BN_get_word(number_.get()));
  // OPENSSL_free would put this file's path into the program.
  const std::unique_ptr<char, decltype([](char* text) { CRYPTO_free(text, "", 0); })> text(BN_bn2dec(number_.get()));
  if (!text) throw std::bad_alloc();
  return text.get();
}

std::string BigInteger::Digits(int bits_per_digit) const {
  std::string digits;
  for (int low = 0; low < std::max(bits(), 1); low += bits_per_digit) {
    int digit = 0;
    for (int bit = 0; bit < bits_per_digit; ++bit) digit |= BN_is_bit_set(number_.get(), low + bit) << bit;
    digits += "0123456789abcdef"[digit];
  }
  std::ranges::reverse(digits);
  return digits;
}

int BigInteger::bits() const { return BN_num_bits(number_.get()); }
bool BigInteger::is_negative() const { return BN_is_negative(number_.get()) != 0; }

BigInteger BigInteger::operator+(const BigInteger& other) const {
  BigInteger sum;
  sum.Check(BN_add(sum.number_.get(), number_.get(), other.number_.get()));
  return sum;
}

BigInteger BigInteger::operator-(const BigInteger& other) const {
  BigInteger difference;
  difference.Check(BN_sub(difference.number_.get(), number_.get(), other.number_.get()));
  return difference;
}

BigInteger BigInteger::operator*(const BigInteger& other) const {
  BigInteger product;
  product.Check(BN_mul(product.number_.get(), number_.get(), other.number_.get(), Workspace()));
  return product;
}

BigInteger BigInteger::Power(int64_t exponent) const {
  if (bits() > 1 && exponent > kMaxBits / (bits() - 1)) RaiseTooManyDigits();
  BigInteger power;
  power.Check(BN_exp(power.number_.get(), number_.get(), BigInteger(exponent).number_.get(), Workspace()));
  return power;
}

std::pair<BigInteger, BigInteger> BigInteger::Divide(const BigInteger& divisor) const {
  BigInteger quotient;
  BigInteger rest;
  quotient.Check(BN_div(quotient.number_.get(), rest.number_.get(), number_.get(), divisor.number_.get(), Workspace()));
  if (!rest.is_zero() && is_negative() != divisor.is_negative()) return {quotient - BigInteger(1), rest + divisor};
  return {std::move(quotient), std::move(rest)};
}

BigInteger BigInteger::operator&(const BigInteger& other) const {
  const int width = std::max(bits(), other.bits());
  const BigInteger modulus = BigInteger(2).Power(width);
  const BigInteger left = Divide(modulus).second;
  const BigInteger right = other.Divide(modulus).second;
  BigInteger both;
  for (int bit = 0; bit < width; ++bit) {
    if (BN_is_bit_set(left.number_.get(), bit) != 0 && BN_is_bit_set(right.number_.get(), bit) != 0)
      both.Check(BN_set_bit(both.number_.get(), bit));
  }
  if (is_negative() && other.is_negative()) return both - modulus;
  return both;
}

}  // namespace lakeload::python
