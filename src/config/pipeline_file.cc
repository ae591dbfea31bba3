#include "config/pipeline_file.h"

#include <filesystem>
#include <map>
#include <numeric>

#include <re2/re2.h>

#include "config/passwords.h"
#include "config/yaml_file.h"

namespace lakeload {
namespace {

using Shape = YamlValue::Shape;
// By the option's name, with dashes.
using Members = std::map<std::string, const YamlValue*>;

bool IsForWholeRun(const OptionSpec& spec) {
  if (spec.group != OptionSpec::Group::kRun)
    return spec.group == OptionSpec::Group::kDestination || spec.name == "retain-dropped";
  return spec.name != "full-refresh" && !spec.name.starts_with("commit-");
}

bool NamesATable(const OptionSpec& spec) { return spec.name == "source-table" || spec.name == "query"; }

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at)
      diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, diagonal + (c == b[at - 1] ? 0 : 1)}));
  }
  return row.back();
}

[[noreturn]] void RefuseUnknownKey(const YamlValue& member, Names known) {
  for (const OptionSpec& spec : OptionTable()) known.push_back(Conform(spec.name));
  const std::string typed = Conform(Excerpt(member.key));
  // A word that has been drawn out, as "destination" has, is near its short form.
  const auto distance = [&](const std::string& name) {
    return std::min(2 * EditDistance(typed, name), typed.starts_with(name) ? 5 : SIZE_MAX);
  };
  member.Refuse("{} is not known. The nearest valid name is {}{}", DescribeKey(member.key),
                std::ranges::min(known, {}, distance),
                member.shape == Shape::kNull
                    ? ". A colon needs a space after it, and inside braces a value with a comma needs quotes"
                    : "");
}

// Takes the options and the `others`. Keys that start with "x-" hold anchors, and are passed over.
Members MembersOf(const YamlValue& mapping, std::string_view what, const Names& others) {
  if (mapping.shape != Shape::kMapping) mapping.Refuse("{} must be a mapping of names to values", what);
  Members members;
  for (const YamlValue& member : mapping.items) {
    if (member.key.starts_with("x-")) continue;
    const std::string name = Replaced(member.key, '_', "-");
    if (OptionNamed(name) == nullptr && !std::ranges::contains(others, name)) RefuseUnknownKey(member, others);
    if (!members.emplace(name, &member).second) member.Refuse("{} is given twice. Remove one", member.key);
  }
  return members;
}

const YamlValue* TakeMember(Members& members, const std::string& name) {
  const auto taken = members.extract(name);
  return taken ? taken.mapped() : nullptr;
}

const std::string& TextOf(const YamlValue& value, std::string_view what) {
  if (value.shape == Shape::kNull)
    value.Refuse("{} has no value. If it is the word null, or has a comma and is inside braces, put it in quotes",
                 what);
  if (value.shape != Shape::kText) value.Refuse("{} must be text, not a list or a mapping", what);
  return value.text;
}

// Where `has_types`, what is spelled as JSON spells a number or a boolean is one.
Json JsonOf(const YamlValue& value, bool has_types) {
  if (value.shape == Shape::kNull) return nullptr;
  if (value.shape == Shape::kText)
    return has_types && value.is_bare && Json::accept(value.text) ? Json::parse(value.text) : Json(value.text);
  Json json = value.shape == Shape::kList ? Json::array() : Json::object();
  for (const YamlValue& item : value.items)
    (json.is_array() ? json[json.size()] : json[item.key]) = JsonOf(item, has_types);
  return json;
}

class PipelineReader {
 public:
  PipelineReader(const std::string& path, const Flags& flags)
      : root_(ReadYamlFile(path)),
        folder_(std::filesystem::path(path).parent_path()),
        name_(std::filesystem::path(path).stem()),
        flags_(flags) {}

  PipelineFile Read() {
    Members top = MembersOf(root_, "a pipeline", {"source", "defaults", "tables"});
    const YamlValue* tables = TakeMember(top, "tables");
    ReadShared(top);
    PipelineFile file{.options = OptionsFrom(shared_)};
    if (file.options.destination.empty())
      root_.Refuse("the pipeline names no place to load into. Give it a dest, or give --dest");
    if (tables == nullptr || tables->shape != Shape::kList || tables->items.empty())
      (tables == nullptr ? root_ : *tables)
          .Refuse("a pipeline needs a list of tables, each entry of which starts with \"- \"");
    for (const YamlValue& entry : tables->items) file.entries.push_back(ReadEntry(entry));
    return file;
  }

 private:
  void ReadShared(Members top) {
    if (const YamlValue* defaults = TakeMember(top, "defaults"); defaults != nullptr && defaults->shape != Shape::kNull)
      shared_ = MembersOf(*defaults, "defaults", {"source"});
    for (const auto& [name, value] : top) {
      if (const OptionSpec* spec = OptionNamed(name);
          spec != nullptr && !IsForWholeRun(*spec) && !name.starts_with("commit-")) {
        value->Refuse("{} belongs in defaults, or in an entry of tables{}", value->key,
                      name == "table" ? ". The nearest valid name here is tables" : "");
      }
      if (!shared_.emplace(name, value).second) value->Refuse("{} is in defaults too. Remove one", value->key);
    }
    for (const auto& [name, value] : shared_) {
      if (const OptionSpec* spec = OptionNamed(name); spec != nullptr && NamesATable(*spec))
        value->Refuse("{} belongs in an entry of tables", value->key);
    }
  }

  PipelineFile::Entry ReadEntry(const YamlValue& entry) const {
    YamlValue short_form = entry;
    short_form.key = "source_table";
    const Members own = entry.shape == Shape::kText ? Members{{"source-table", &short_form}}
                                                    : MembersOf(entry, "an entry of tables", {"source"});
    Members members = shared_;
    for (const auto& [name, value] : own) {
      if (const OptionSpec* spec = OptionNamed(name); spec != nullptr && IsForWholeRun(*spec))
        value->Refuse("{} is for the whole run, so it belongs at the top of the file", value->key);
      const bool takes_back = value->shape == Shape::kNull && members.erase(name) > 0;
      if (!takes_back) members[name] = value;
    }
    if (!members.contains("source")) entry.Refuse("this entry has no source. Give one here, or at the top of the file");
    return {.sources = SourcesOf(*members.at("source")), .options = OptionsFrom(members), .place = entry.place};
  }

  Names SourcesOf(const YamlValue& value) const {
    Names sources;
    for (const YamlValue& item :
         value.shape == Shape::kList && !value.items.empty() ? value.items : std::vector{value}) {
      const std::string& text = TextOf(item, "source");
      if (text.empty()) item.Refuse("source is empty");
      if (text == "-") item.Refuse("a pipeline cannot read standard input. Use `lakeload load -`");
      sources.push_back(BesideFile(text));
    }
    return sources;
  }

  // A URL stays as it is, but for the path in SQLite's.
  std::string BesideFile(const std::string& place) const {
    static const re2::RE2 sqlite("(?s)sqlite:([^/].*)");
    static const re2::RE2 url(R"(^\s*[A-Za-z][\w+.-]*:)");
    if (place.empty() || folder_.empty()) return place;
    if (std::string path; re2::RE2::FullMatch(place, sqlite, &path)) return "sqlite:" + (folder_ / path).native();
    return re2::RE2::PartialMatch(place, url) ? place : (folder_ / place).native();
  }

  Options OptionsFrom(const Members& members) const {
    Options options;
    for (const OptionSpec& spec : OptionTable()) {
      const auto member = members.find(spec.name);
      if (member == members.end()) continue;
      Options outranked;
      Set(spec, *member->second, std::ranges::contains(flags_, &spec, &Flag::spec) ? outranked : options);
    }
    SetFlags(flags_, options);
    FillFromEnvironment(options);
    if (options.run.pipeline.empty()) options.run.pipeline = name_;
    return options;
  }

  void Set(const OptionSpec& spec, const YamlValue& value, Options& options) const {
    const auto set = [&](const YamlValue& from, const std::string& text) {
      try {
        spec.set(options, text);
      } catch (const Error& error) {
        const std::string_view message = error.what();
        const bool hides = (from.has_variable || MayHoldPassword(text)) && message.starts_with('"');
        from.Refuse("{}: {}{}", value.key, hides ? "the value" : "",
                    message.substr(hides ? message.rfind("\" is not ") + 1 : 0));
      }
    };
    const bool takes_object = spec.placeholder == "JSON|FILE";
    if (takes_object && value.shape == Shape::kMapping)
      return set(value, Dump(JsonOf(value, /*has_types=*/spec.name != "stream-maps")));
    const bool takes_pairs = spec.is_list && spec.placeholder.contains('=');
    if (spec.is_list && (value.shape == Shape::kList || (takes_pairs && value.shape == Shape::kMapping))) {
      if (value.items.empty()) value.Refuse("{} is empty. Remove it, or write null to take back a default", value.key);
      for (const YamlValue& item : value.items)
        set(item, (item.key.empty() ? "" : item.key + "=") + TextOf(item, "an item of " + value.key));
      return;
    }
    if (value.shape == (takes_object ? Shape::kList : Shape::kMapping) && (takes_object || spec.is_list))
      value.Refuse("{} must be {}", value.key, takes_object ? "a mapping, or a file's path" : "a list, not a mapping");
    const std::string& text = TextOf(value, value.key);
    if (spec.placeholder.empty()) return set(value, SwitchOf(value));
    const bool is_path = spec.name == "dest" || (spec.placeholder.ends_with("FILE") && !Trim(text).starts_with('{'));
    set(value, is_path ? BesideFile(text) : text);
  }

  static std::string SwitchOf(const YamlValue& value) {
    const std::string word = Lower(value.text);
    if (word == "true" || word == "yes" || word == "on") return "true";
    if (word == "false" || word == "no" || word == "off") return "false";
    value.Refuse("{} must be true or false", value.key);
  }

  const YamlValue root_;
  const std::filesystem::path folder_;
  const std::string name_;
  const Flags& flags_;
  Members shared_;
};

}  // namespace

PipelineFile ReadPipelineFile(const std::string& path, const Flags& flags) {
  for (const Flag& flag : flags) {
    if (NamesATable(*flag.spec) || flag.spec->name == "table")
      Fail(ErrorKind::kUsage, "--{} would apply to every entry of the pipeline. Give it in the file", flag.spec->name);
  }
  return PipelineReader(path, flags).Read();
}

}  // namespace lakeload
