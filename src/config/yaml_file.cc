#include "config/yaml_file.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include "base/json.h"
#include "base/text.h"
#include "config/passwords.h"

namespace lakeload {
namespace {

// Aliases can make a small file endless.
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
      value.text += written.front();
      written.remove_prefix(1);
    }
  }
}

class YamlReader {
 public:
  explicit YamlReader(const std::string& path) : path_(path) {}

  std::string PlaceOf(const YAML::Mark& mark) const {
    return std::format("{}, line {}", path_, std::max(mark.line, 0) + 1);
  }

  YamlValue Read(const YAML::Node& node, const YAML::Mark& mark, int depth) {
    using enum YamlValue::Shape;
    YamlValue value{.place = PlaceOf(mark)};
    if (depth > kDeepestYaml || ++values_ > kMostYamlValues)
      value.Refuse("a file may nest {} deep and hold {} values, with its aliases written out", kDeepestYaml,
                   WithCommas(kMostYamlValues));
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
    if (text.contains('\0') || Json::parse(Dump(text)) != text)
      value.Refuse("this is not UTF-8 text. Save the file as UTF-8");
  }

  void ReadMembers(const YAML::Node& node, int depth, YamlValue& mapping) {
    std::set<std::string> keys;
    std::vector<YamlValue> merged;
    for (const auto& pair : node) {
      YamlValue member = Read(pair.second, pair.first.Mark(), depth + 1);
      if (!pair.first.IsScalar()) member.Refuse("a key must be text. Put it, or a value that has braces, in quotes");
      member.key = pair.first.Scalar();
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
};

}  // namespace

YamlValue ReadYamlFile(const std::string& path) {
  const std::ifstream file(path);
  if (std::error_code ignored; !file || std::filesystem::is_directory(path, ignored))
    Fail(ErrorKind::kUsage, "the pipeline file {} cannot be opened. Check its path", UnlessSecret(path));
  YamlReader reader(path);
  std::string text = (std::ostringstream() << file.rdbuf()).str();
  // The library lets a last line break close a quote, which would swallow the entries after it. UTF-16 has NULs.
  if (!text.contains('\0')) text += "\n#";
  std::vector<YAML::Node> documents;
  try {
    documents = YAML::LoadAll(text);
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
