#include "expression/expression.h"

#include <cstdlib>
#include <ctime>
#include <format>
#include <future>

#include <gtest/gtest.h>

#include "json/parser.h"

// The values that these tests expect are those that singer-sdk 0.54.9 gives on Python 3.12.
namespace lakeload {
namespace {

ExpressionScope SampleScope() {
  static const JsonDocument record(
      R"({"id": 7, "price": 12.50, "email": " Ann@Example.com ", "name": "Zoë ΟΔΟΣ ß", "null": null,
      "tags": ["b", "a", "b"], "user": {"age": 31, "items": [1e2]}, "huge": 123456789012345678901234567890123456789012345,
      "at": "2024-03-10T02:30:00.120+05:30", "config": 1, "md5": "own"})");
  static const JsonDocument config(R"({"seed": "s3cret", "share": 0.10})");
  return {&record.root(), &config.root(), "email", "alias", "original"};
}

std::string ResultJson(std::string_view text, const ExpressionScope& scope = SampleScope()) {
  Evaluator evaluator;
  JsonTokens tokens;
  evaluator.AppendResult(Expression(text), scope, "key", tokens);
  return JsonText(tokens.front());
}

// The repr() of each of the expressions, which commas separate.
std::string Printed(std::string_view expressions) {
  Evaluator evaluator;
  JsonTokens tokens;
  evaluator.AppendResult(Expression(std::format("str([{}])[1:-1]", expressions)), SampleScope(), "key", tokens);
  return std::string(tokens.front().text);
}

testing::AssertionResult Says(const BadValue& error, std::string_view words) {
  return std::string_view(error.what()).contains(words) ? testing::AssertionSuccess()
                                                        : testing::AssertionFailure() << error.what();
}

testing::AssertionResult IsRefused(std::string_view text, std::string_view words) {
  try {
    const Expression expression(text);
  } catch (const BadValue& error) {
    return Says(error, words);
  }
  return testing::AssertionFailure() << "it was accepted";
}

std::string FailureOf(std::string_view text) {
  const Expression expression(text);
  try {
    JsonTokens tokens;
    Evaluator().AppendResult(expression, SampleScope(), "key", tokens);
  } catch (const BadValue& error) {
    return error.what();
  }
  return "no failure";
}

std::string Times(int count, std::string_view text) {
  std::string out;
  for (; count > 0; --count) out += text;
  return out;
}

TEST(Expression, NamesAreThoseOfTheSdk) {
  EXPECT_EQ(Printed("id, price, null, self"), "7, Decimal('12.50'), None, ' Ann@Example.com '");
  EXPECT_EQ(Printed("_['id'], record.user.age, _.get('nope', 5)"), "7, 31, 5");
  EXPECT_EQ(Printed("config.share, _['config'], md5, md5(md5)"), "0.1, 1, 'own', 'b515e18aa3fbe7d264d7ca5a95ef73e1'");
  EXPECT_EQ(Printed("__stream_name__, __original_stream_name__"), "'alias', 'original'");
}

TEST(Expression, LiteralsTakeEveryPrefixAndEscape) {
  EXPECT_EQ(Printed("0x1F, 0o17, 0b11, 1_000, 1e3, .5, 1e16, 1e-5"), "31, 15, 3, 1000, 1000.0, 0.5, 1e+16, 1e-05");
  EXPECT_EQ(Printed(R"('\x41\101\u00e9\N{BULLET}\q' r'\n' """it's""")"), R"("AAé•\\q\\nit's")");
  EXPECT_EQ(Printed(R"(b'\xff' + 'é'.encode())"), R"(b'\xff\xc3\xa9')");
  EXPECT_EQ(Printed("(), (1,), [*tags, 1], {**user, 'age': 1}, {1}, {1: 'a', 1.0: 'b'}"),
            "(), (1,), ['b', 'a', 'b', 1], {'age': 1, 'items': [Decimal('1E+2')]}, {1}, {1: 'b'}");
}

TEST(Expression, OperatorsBindAndRoundAsInPython) {
  EXPECT_EQ(Printed("-2 ** 2, 2 ** -1, 1 + 2 * 3 << 1 | 1, ~id, True + True"), "-4, 0.5, 15, -8, 2");
  EXPECT_EQ(Printed("-7 // 2, -7 % 2, 7 % -2, -7.5 // 2, 1 / 3"), "-4, 1, -1, -4.0, 0.3333333333333333");
  EXPECT_EQ(Printed("1 < id <= 7 != 8, 1 > 2 > nope, not 1 in [1], null is None"), "True, False, False, True");
  EXPECT_EQ(Printed("null or '' or 'last', 0 and nope, 'a' if tags else nope"), "'last', 0, 'a'");
  EXPECT_EQ(Printed("{1, 2} & {2, 3}, {1} < {1, 2}, [1, 2] < [1, 3], (1,) == [1]"), "{2}, True, True, False");
}

TEST(Expression, IntegersAreExactAtAnySize) {
  EXPECT_EQ(Printed("huge, huge > 1e44, huge + 1 == huge"),
            "123456789012345678901234567890123456789012345, True, False");
  EXPECT_EQ(Printed("9223372036854775807 + 1, 2 ** 100, -huge % 97, -huge & 0xFF"),
            "9223372036854775808, 1267650600228229401496703205376, 73, 135");
  EXPECT_EQ(Printed("huge / 7, 9007199254740993 == 9007199254740992.0"), "1.763668414462081e+43, False");
  EXPECT_EQ(Printed("int(sha256(email), 16) % 1000, int(' -1_0 '), int(-2.9), int(price)"), "670, -10, -2, 12");
}

TEST(Expression, FractionsOfARecordAreDecimals) {
  EXPECT_EQ(Printed("price * 2, price - price, price / 4, -price // 5, -price % 5"),
            "Decimal('25.00'), Decimal('0.00'), Decimal('3.125'), Decimal('-2'), Decimal('-2.50')");
  EXPECT_EQ(Printed("price / 3, price ** -3"), "Decimal('4.166666666666666666666666667'), Decimal('0.000512')");
  EXPECT_EQ(Printed("price == 12.5, price / 125 == 0.1, float(price) * 0.1"), "True, False, 1.25");
  EXPECT_EQ(Printed("price.quantize(1), price.quantize(1, 'ROUND_HALF_UP'), price.normalize()"),
            "Decimal('12'), Decimal('13'), Decimal('12.5')");
  EXPECT_EQ(Printed("str(user['items'][0]), str(price / 10 ** 9)"), "'1E+2', '1.25E-8'");
}

TEST(Expression, StringsCountCodePoints) {
  EXPECT_EQ(Printed("name[2], name[-1], name[1:5], name[::-3], name.find('ß')"), "'ë', 'ß', 'oë Ο', 'ßΟ Z', 9");
  EXPECT_EQ(Printed("name.upper(), name.lower(), name.title()"), "'ZOË ΟΔΟΣ SS', 'zoë οδος ß', 'Zoë Οδος Ss'");
  EXPECT_EQ(Printed("email.strip().split('@'), ' a  b '.split(), 'a,b,c'.rsplit(',', 1)"),
            "['Ann', 'Example.com'], ['a', 'b'], ['a,b', 'c']");
  EXPECT_EQ(Printed("'é'.center(4, '*'), '-5'.zfill(4), 'ab'.replace('', '.')"), "'*é**', '-005', '.a.b.'");
  EXPECT_EQ(Printed("'²'.isdigit(), '²'.isdecimal(), name.startswith(('x', 'Zo'))"), "True, False, True");
  EXPECT_EQ(Printed("name.encode('ascii', 'ignore').decode(), 'a/b'.split('/').pop()"), "'Zo  ', 'b'");
  EXPECT_EQ(Printed("md5(config['seed'] + name)"), "'24627ce7b5cd29255929501d0d606180'");
  EXPECT_EQ(Printed("sha256('')"), "'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855'");
}

TEST(Expression, ComprehensionsFollowSimpleeval) {
  EXPECT_EQ(Printed("[id for id in tags if id != 'a'], id"), "['b', 'b'], 7");
  EXPECT_EQ(Printed("(t + u for t in 'ab' for u in 'cd')"), "['ac', 'ad', 'bc', 'bd']");
  EXPECT_EQ(Printed("{k: v for k, v in user.items()}, [a for a, b in ['xyz']]"),
            "{'age': 31, 'items': [Decimal('1E+2')]}, ['x']");
  EXPECT_EQ(Printed("list(dict.fromkeys(tags)), dict(user, age=0)['age']"), "['b', 'a'], 0");
}

TEST(Expression, FormatsMatchPython) {
  EXPECT_EQ(Printed("f'{id:03}|{name!r:.3}|{id=}|{{}}|{id:{'*'}^{id}}'"), "'007|Zoë|id=7|{}|***7***'");
  EXPECT_EQ(Printed("f'{1234567.891:,.2f} {1234:09,} {255:#_b} {0.00001234:g}'"),
            "'1,234,567.89 0,001,234 0b1111_1111 1.234e-05'");
  EXPECT_EQ(Printed("f'{price:.0f} {price:.1%} {price:.1e} {price:>7}'"), "'12 1250.0% 1.2e+1   12.50'");
  EXPECT_EQ(Printed("'%s %r %05.1f %-3d|%#x %%' % (null, 'a', price, 2.9, 255)"), R"("None 'a' 012.5 2  |0xff %")");
  EXPECT_EQ(Printed("'%(age)s' % user"), "'31'");
}

TEST(Expression, DatesAndTimesMatchPython) {
  EXPECT_EQ(Printed("str(datetime.datetime.fromisoformat(at).astimezone(datetime.UTC))"),
            "'2024-03-09 21:00:00.120000+00:00'");
  EXPECT_EQ(Printed("datetime.datetime.fromisoformat(at).timestamp()"), "1710018000.12");
  EXPECT_EQ(Printed("datetime.datetime.fromisoformat(at).strftime('%a %-d %b %I%p %f %z')"),
            "'Sun 10 Mar 02AM 120000 +0530'");
  EXPECT_EQ(Printed("datetime.datetime.strptime('1/2/69 12:05 am', '%d/%m/%y %I:%M %p')"),
            "datetime.datetime(1969, 2, 1, 0, 5)");
  EXPECT_EQ(Printed("datetime.datetime.utcfromtimestamp(-0.0000015).isoformat()"), "'1969-12-31T23:59:59.999998'");
  EXPECT_EQ(Printed("datetime.date(2024, 3, 1) - datetime.timedelta(days=1, hours=5)"), "datetime.date(2024, 2, 29)");
  EXPECT_EQ(Printed("str(datetime.timedelta(hours=-1.5) / 7), datetime.timedelta(0.5)"),
            "'-1 day, 23:47:08.571429', datetime.timedelta(seconds=43200)");
  EXPECT_EQ(Printed("datetime.date(2021, 1, 3).isocalendar()"),
            "datetime.IsoCalendarDate(year=2020, week=53, weekday=7)");
  EXPECT_EQ(Printed("datetime.time(1, tzinfo=datetime.UTC)"), "datetime.time(1, 0, tzinfo=datetime.timezone.utc)");
}

TEST(Expression, JsonMatchesPython) {
  EXPECT_EQ(Printed("json.dumps({'b': (1.0, None), 1: 'é'})"), R"('{"b": [1.0, null], "1": "\\u00e9"}')");
  EXPECT_EQ(Printed("json.dumps(user, default=str, separators=(',', ':'))"), R"('{"age":31,"items":["1E+2"]}')");
  EXPECT_EQ(Printed("json.dumps({'b': [], 'a': 'é'}, sort_keys=True, indent=1, ensure_ascii=False)"),
            R"('{\n "a": "é",\n "b": []\n}')");
  EXPECT_EQ(Printed(R"(json.loads(' {"a": 1.10, "b": [NaN], "a": 2.50} '))"), "{'a': 2.5, 'b': [nan]}");
}

TEST(Expression, TimesWithNoZoneAreOnTheMachinesClock) {
  const char* const before = std::getenv("TZ");
  const std::string zone_before = before != nullptr ? before : "";
  setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
  tzset();
  EXPECT_EQ(Printed("datetime.datetime.fromtimestamp(1730615400)"), "datetime.datetime(2024, 11, 3, 1, 30, fold=1)");
  EXPECT_EQ(Printed("datetime.datetime.fromtimestamp(1730615400).timestamp()"), "1730615400.0");
  EXPECT_EQ(Printed("datetime.datetime(2024, 11, 3, 1, 30).timestamp()"), "1730611800.0");
  EXPECT_EQ(Printed("str(datetime.datetime(2024, 3, 10, 2, 30).astimezone())"), "'2024-03-10 03:30:00-04:00'");
  EXPECT_EQ(
      Printed("datetime.datetime.now().astimezone() - datetime.datetime.now(datetime.UTC) < datetime.timedelta(0, 1)"),
      "True");
  before != nullptr ? setenv("TZ", zone_before.c_str(), 1) : unsetenv("TZ");
  tzset();
}

TEST(Expression, RandomNumbersFillTheirRange) {
  EXPECT_EQ(Printed("set([randint(3) for x in 'x' * 500]) == {0, 1, 2}, 0 <= rand() < 1, rand() == rand()"),
            "True, True, False");
}

TEST(Expression, ResultsBecomeJson) {
  EXPECT_EQ(ResultJson("{'a': (1, 2.0, price, True), 2: user, None: float('-inf')}"),
            R"({"a": [1, 2.0, 12.50, true], "2": {"age": 31, "items": [1e2]}, "null": -Infinity})");
  EXPECT_EQ(ResultJson("datetime.datetime.fromisoformat(at), datetime.date(1, 2, 3), datetime.time(4)"),
            R"(["2024-03-10T02:30:00.120000+05:30", "0001-02-03", "04:00:00"])");
  EXPECT_EQ(ResultJson("json.loads('[0.1234567890123456789]')"), "[0.12345678901234568]");
  EXPECT_EQ(ResultJson("(id +  # a comment\n 1)\n"), "8");
  EXPECT_EQ(FailureOf("set(tags)"), "the result holds a set, which cannot be stored. Put list() around it");
}

TEST(Expression, ResultsOutliveLaterEvaluationsAndTheirExpression) {
  Evaluator evaluator;
  JsonTokens tokens;
  evaluator.AppendResult(Expression("{'literal': email.upper()}"), SampleScope(), "first", tokens);
  evaluator.AppendResult(Expression("'x' * 99999"), SampleScope(), "second", tokens);
  EXPECT_FALSE(evaluator.IsTrue(Expression("price - price"), SampleScope()));
  EXPECT_EQ(JsonText(tokens[0]), R"({"literal": " ANN@EXAMPLE.COM "})");
  EXPECT_EQ(tokens[2].key, "second");
}

TEST(Expression, ThreadsCanShareOne) {
  const Expression expression(
      "md5(str(huge * 3 / price)) == md5('2.962962936296296293629629629E+43') != (id in [1, 2])");
  const auto count_true = [&] {
    Evaluator evaluator;
    int count = 0;
    for (int round = 0; round < 2000; ++round) count += evaluator.IsTrue(expression, SampleScope()) ? 1 : 0;
    return count;
  };
  std::future<int> other = std::async(std::launch::async, count_true);
  EXPECT_EQ(count_true() + other.get(), 4000);
}

TEST(Expression, KnowsWhichPropertiesItMayRead) {
  const Expression named("md5(a) + _['b c'] + record.d + _.get('e', f) + config['g']");
  for (const std::string_view property : {"a", "b c", "d", "e", "f"}) EXPECT_TRUE(named.MayRead(property)) << property;
  for (const std::string_view property : {"g", "md5", "config", "get"})
    EXPECT_FALSE(named.MayRead(property)) << property;
  for (const std::string_view text : {"_[a]", "str(record)", "_.keys()", "self"})
    EXPECT_TRUE(Expression(text).MayRead("any")) << text;
  EXPECT_TRUE(Expression("md5(self)").MayRead("a", "a"));
  EXPECT_FALSE(Expression("md5(self)").MayRead("b", "a"));
}

TEST(Expression, MissingNamesAreToldFromOtherFailures) {
  for (const std::string_view text : {"nope", "_['nope']", "record.nope"})
    EXPECT_THROW(ResultJson(text), MissingName) << text;
  for (const std::string_view text : {"a-b", "x.y", "config", "record"})
    EXPECT_THROW(ResultJson(text, {}), MissingName) << text;
  EXPECT_EQ(ResultJson("__stream_name__ + '_v2'", {.stream_name = "users"}), R"("users_v2")");
  EXPECT_EQ(FailureOf("user.nope"), "a dict has no key 'nope'. If it may be missing, use .get()");
}

TEST(Expression, FailuresSayWhatWentWrong) {
  EXPECT_EQ(FailureOf("md5(null)"), "md5 needs a str, but got None");
  EXPECT_EQ(FailureOf("null.upper()"), ".upper() cannot be called on None");
  EXPECT_EQ(FailureOf("int(email)"), R"(int got a string that is not a whole number: " Ann@Example.com ")");
  EXPECT_EQ(FailureOf("id / 0"), "division by zero");
  EXPECT_EQ(FailureOf("json.dumps(price)"), "json.dumps cannot write a Decimal. Pass default=str");
  EXPECT_EQ(FailureOf("user.items"), ".items is a method of every dict. For a key of that name, write ['items']");
  EXPECT_TRUE(FailureOf("price * 1.1").starts_with("* cannot be used between a Decimal and a float"));
  EXPECT_TRUE(FailureOf(R"(json.loads('1, "a": 2'))").starts_with("json.loads got a string that is not valid JSON"));
  EXPECT_TRUE(FailureOf("list({2, 1})").starts_with("lakeload cannot put a set in Python's order"));
}

TEST(Expression, FailuresNeverShowTheConfig) {
  for (const std::string_view use :
       {"int(s)", "float(s)", "_[s]", "user[s]", "json.loads(s)", "f'{id:{s}}'", "name.encode(s)",
        "datetime.date.fromisoformat(s)", "datetime.datetime.strptime(s, s + 'x')", "f'%({s})s' % user"}) {
    const std::string failure = FailureOf(std::format("[{} for s in [config['seed']]]", use));
    EXPECT_NE(failure, "no failure") << use;
    EXPECT_FALSE(failure.contains("s3cret")) << failure;
  }
  EXPECT_EQ(FailureOf("config['sed']"), "stream_map_config has no key 'sed'. If it may be missing, use .get()");
}

TEST(Expression, WhatCannotBeEvaluatedIsRefusedByNameBeforeAnyRecord) {
  EXPECT_TRUE(IsRefused("1 if True else fake.name()", "fake.name"));
  EXPECT_TRUE(IsRefused("len(tags)", "no function len()"));
  EXPECT_TRUE(IsRefused("name.translate({})", ".translate()"));
  EXPECT_TRUE(IsRefused("tags.pop()", ".pop()"));
  EXPECT_TRUE(IsRefused("'{}'.format(id)", ".format"));
  EXPECT_TRUE(IsRefused("name.__class__", ".__class__"));
  EXPECT_TRUE(IsRefused("lambda: 1", "lambda"));
  EXPECT_TRUE(IsRefused("datetime.datetime.yesterday()", "datetime.datetime.yesterday()"));
  EXPECT_TRUE(IsRefused("datetime.now()", ".now()"));
  EXPECT_TRUE(IsRefused("datetime.tzinfo", "datetime.tzinfo"));
  EXPECT_TRUE(IsRefused("json.dumps(id, cls=None)", "the argument cls"));
  EXPECT_TRUE(IsRefused("json.dumps(id, default=int)", "default=str"));
  EXPECT_TRUE(IsRefused("md5()", "md5() has too few arguments"));
  EXPECT_TRUE(IsRefused("{x for x in tags}", "set comprehensions"));
  EXPECT_TRUE(IsRefused("name is 'a'", "\"is\""));
}

TEST(Expression, BadSyntaxIsRefusedWithItsPlace) {
  EXPECT_TRUE(IsRefused("my table", "at character 4: \"table\" is not expected"));
  EXPECT_TRUE(IsRefused("id\n+ 1", "several lines"));
  for (const std::string_view text :
       {"", "(1", "'a", "f'{a'", "f'}'", "007", "a = 1", "1 +", "a[]", "'\\x4'", "[1 for 2 in a]"})
    EXPECT_TRUE(IsRefused(text, "not valid Python")) << text;
  EXPECT_TRUE(IsRefused("'\xFF'", "not UTF-8"));
}

TEST(Expression, NestingAndLengthAreLimited) {
  EXPECT_EQ(ResultJson(Times(240, "(") + "id" + Times(240, ")") + Times(240, "+1")), "247");
  for (const std::string_view opening :
       {"(", "[", "-", "not ", "f'{", "f'{1:{", "1+", "2**", "a.", "str(", "1 if 1 else "})
    EXPECT_TRUE(IsRefused(Times(50'000, opening) + "1", "nested more than 250 deep")) << opening;
  EXPECT_TRUE(IsRefused("[1" + Times(50'000, " for a in b") + "]", "nested more than 250 deep"));
  EXPECT_TRUE(IsRefused(Times(1'000'001, " "), "longer than 1,000,000 bytes"));
  EXPECT_TRUE(IsRefused("'" + Times(100'001, "a") + "'", "longer than 100,000 characters"));
}

TEST(Expression, ValuesAreLimitedInSize) {
  EXPECT_EQ(Printed("('é' * 100000)[-1], [1 for x in 'x' * 10000].count(1)"), "'é', 10000");
  std::string numbers = "0";
  for (int number = 1; number < 4000; ++number) numbers += std::format(",{}", number);
  const JsonDocument wide(std::format(R"({{"a": [{}]}})", numbers));
  EXPECT_EQ(ResultJson("[a[x] for x in a if x in a][-1]", {.record = &wide.root()}), "3999");
  const auto cases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"'x' * 100001", "longer than 100,000"},
      {"'x' * 100000 + 'x'", "longer than 100,000"},
      {"[1 for x in 'x' * 100 for y in 'y' * 100]", "more than 10,000 items"},
      {"2 ** 4000001", "beyond 4,000,000"},
      {"9 ** 4000000", "too many digits"},
      {"1 << 10001", "0 to 10,000 bits"},
      {"[[0] * 100000] * 100000", "too much memory"},
      {"'x'.zfill(10 ** 12)", "too much memory"},
      {"f'{id:999999999999}'", "over 100,000"},
      {"[id for x in 'x' * 999 for id in [[id]]]", "nested more than 250 deep"},
  });
  for (const auto& [text, words] : cases)
    EXPECT_TRUE(FailureOf(text).contains(words)) << text << ": " << FailureOf(text);
}

}  // namespace
}  // namespace lakeload
