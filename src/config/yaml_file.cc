#include "config/yaml_file.h"

#include <cstdlib>
#include <set>
#include <sstream>
#include <utility>

#include <re2/re2.h>
#include <simdjson.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include "base/text.h"
#include "config/settings_text.h"

namespace lakeload {
namespace {

// The library takes some hundreds of bytes for each that it reads.
constexpr size_t kLargestYamlMebibytes = 4;
// Aliases can make a small file endless.
constexpr size_t kMostYamlTextBytes = 64 << 20;
constexpr int kDeepestYaml = 32;
constexpr int kMostYamlValues = 1'000'000;

// A variable's value is not looked at again, so it can hold neither YAML nor another variable.
void ExpandVariables(std::string_view written, YamlValue& value) {
  static const re2::RE2 variable(R"(\$\{([A-Za-z_]\w*)\})", re2::RE2::Latin1);
  while (!written.empty()) {
    if (written.starts_with("$${")) {
      value.text += "${";
      written.remove_prefix(3);
    } else if (std::string name; re2::RE2::Consume(&written, variable, &name)) {
      const char* text = std::getenv(name.c_str());
      if (text == nullptr) value.Refuse("the environment variable {} is not set. Set it, or write $${{ for ${{", name);
      value.text += text;
      value.has_variable = true;
    } else if (written.starts_with("${")) {
      value.Refuse("a variable is written ${{NAME}}, with letters, digits and _ only. Write $${{ for ${{ itself");
    } else {
      const std::string_view plain = written.substr(0, written.find('$', 1));
      value.text += plain;
      written.remove_prefix(plain.size());
    }
  }
}

class YamlReader {
 public:
  explicit YamlReader(const std::string& path) : path_(path) {}

  std::string PlaceOf(const YAML::Mark& mark) const {
    return std::format("{}, line {}", path_, std::max(mark.line, 0) + 1);
  }

  [[noreturn]] void RefuseSize(const YAML::Mark& mark) const {
    Fail(ErrorKind::kUsage,
         "{}: a file may nest {} deep and hold {} values and {} MiB of text, with its aliases written out. Split it",
         PlaceOf(mark), kDeepestYaml, WithCommas(kMostYamlValues), kMostYamlTextBytes >> 20);
  }

  YamlValue Read(const YAML::Node& node, const YAML::Mark& mark, int depth) {
    using enum YamlValue::Shape;
    YamlValue value{.place = PlaceOf(mark)};
    if (node.IsScalar()) text_bytes_ += node.Scalar().size();
    if (depth > kDeepestYaml || ++values_ > kMostYamlValues || text_bytes_ > kMostYamlTextBytes) RefuseSize(mark);
    if (!std::ranges::contains(Names{"", "?", "!", "tag:yaml.org,2002:str"}, node.Tag()))
      value.Refuse("YAML's tags are not read. Put a value that starts with ! in quotes");
    if (node.IsScalar()) {
      value.shape = kText;
      ExpandVariables(node.Scalar(), value);
      value.is_bare = node.Tag() == "?" && !value.has_variable;
      CheckText(value.text, value);
    } else if (node.IsSequence()) {
      value.shape = kList;
      for (const YAML::Node& item : node)
        value.items.push_back(Read(item, item.IsNull() ? mark : item.Mark(), depth + 1));
    } else if (node.IsMap()) {
      value.shape = kMapping;
      ReadMembers(node, depth, value);
    }
    value.has_variable |= std::ranges::any_of(value.items, &YamlValue::has_variable);
    return value;
  }

 private:
  static void CheckText(const std::string& text, const YamlValue& value) {
    if (text.contains('\0') || !simdjson::validate_utf8(text))
      value.Refuse("this is not UTF-8 text. Save the file as UTF-8");
  }

  void ReadMembers(const YAML::Node& node, int depth, YamlValue& mapping) {
    if (node.size() > kMostKeysInMapping)
      mapping.Refuse("a mapping may have {} keys. Split this one", WithCommas(kMostKeysInMapping));
    std::set<std::string> keys;
    std::vector<YamlValue> merged;
    for (const auto& pair : node) {
      YamlValue member = Read(pair.second, pair.first.Mark(), depth + 1);
      if (!pair.first.IsScalar()) member.Refuse("a key must be text. Put it, or a value that has braces, in quotes");
      member.key = pair.first.Scalar();
      text_bytes_ += member.key.size();
      CheckText(member.key, member);
      if (!keys.insert(member.key).second) member.Refuse("{} is given twice. Remove one", DescribeKey(member.key));
      if (member.key != "<<") {
        mapping.items.push_back(std::move(member));
      } else {
        merged = member.shape == YamlValue::Shape::kList ? member.items : std::vector{member};
      }
    }
    for (YamlValue& other : merged) {
      if (other.shape != YamlValue::Shape::kMapping) other.Refuse("<< takes a mapping, or a list of them");
      for (YamlValue& member : other.items) {
        if (keys.insert(member.key).second) mapping.items.push_back(std::move(member));
      }
    }
  }

  const std::string& path_;
  int values_ = 0;
  size_t text_bytes_ = 0;
};

// At a stray comma between documents, the library finds empty documents without end.
class StallGuard : public YAML::EventHandler {
 public:
  static void Check(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    StallGuard guard;
    while (parser.HandleNextDocument(guard)) {
    }
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray comma or indicator");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}

 private:
  int start_ = -1;
};

// YAML takes a bare carriage return for a line end, and the library does not.
void EndLinesWithLineFeeds(std::string& text) {
  for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
}

}  // namespace

YamlValue ReadYamlFile(const std::string& path) {
  std::string text = ReadSettingsText(path, "pipeline", kLargestYamlMebibytes);
  YamlReader reader(path);
  // UTF-16 has NULs.
  if (!text.contains('\0')) {
    EndLinesWithLineFeeds(text);
    // The library lets a last line break close a quote, which would swallow the entries after it.
    text += "\n#";
  }
  std::vector<YAML::Node> documents;
  try {
    StallGuard::Check(text);
    documents = YAML::LoadAll(text);
  } catch (const YAML::DeepRecursion& error) {
    reader.RefuseSize(error.mark);
  } catch (const YAML::Exception& error) {
    // What follows a colon in the library's message is from the file.
    Fail(ErrorKind::kUsage,
         "{}: this is not YAML ({}). Indent with spaces, retype any no-break space, close each quote, and put in "
         "quotes a value that starts with * or a quote, holds \": \", or has a ${{VARIABLE}} inside braces or "
         "brackets",
         reader.PlaceOf(error.mark), error.msg.substr(0, error.msg.find(':')));
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.empty()) Fail(ErrorKind::kUsage, "{} is empty. A pipeline has a source, a dest and tables", path);
  if (documents.size() > 1)
    Fail(ErrorKind::kUsage, "{}: a second YAML document starts here, but a file holds one. Check the indentation",
         reader.PlaceOf(documents[1].Mark()));
  return reader.Read(documents[0], documents[0].Mark(), 0);
}

std::string DescribeKey(const std::string& key) {
  return key.find_first_of(":=@/") == std::string::npos ? std::format("the key \"{}\"", Excerpt(key)) : "this key";
}

}  // namespace lakeload
