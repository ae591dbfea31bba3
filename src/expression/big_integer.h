#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

struct bignum_st;

namespace lakeload::python {

// An integer of any size that an expression may make, on OpenSSL's arithmetic.
class BigInteger {
 public:
  // Making one of more bits throws BadValue. Python prints no integer of over 4,300 digits, which is a little less.
  static constexpr int kMaxBits = 16'384;

  explicit BigInteger(int64_t number = 0);
  // Decimal digits, after an optional minus sign.
  explicit BigInteger(std::string_view text);

  std::string Text() const;
  // The magnitude in base 2, 8 or 16.
  std::string Digits(int bits_per_digit) const;
  int bits() const;
  bool is_zero() const { return bits() == 0; }
  bool is_negative() const;

  BigInteger operator+(const BigInteger& other) const;
  BigInteger operator-(const BigInteger& other) const;
  BigInteger operator*(const BigInteger& other) const;
  BigInteger Power(int64_t exponent) const;
  // The quotient, rounded down, and the remainder. The divisor must not be zero.
  std::pair<BigInteger, BigInteger> Divide(const BigInteger& divisor) const;
  // As if in two's complement.
  BigInteger operator&(const BigInteger& other) const;

 private:
  // Takes what an OpenSSL call that wrote this number returned.
  void Check(int status) const;

  std::unique_ptr<bignum_st, void (*)(bignum_st*)> number_;
};

}  // namespace lakeload::python
