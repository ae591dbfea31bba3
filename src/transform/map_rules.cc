#include "transform/map_rules.h"

#include <algorithm>
#include <format>

#include <re2/re2.h>

#include "base/error.h"
#include "base/log.h"

namespace lakeload {
namespace {

bool MeansNull(const Json& value) { return value.is_null() || value == "__NULL__"; }

// As Python's fnmatch reads it: no escapes, "!" alone negates, and a bracket that is never closed is a character.
std::shared_ptr<const RE2> CompileGlob(std::string_view glob) {
  std::string pattern = "(?s)";
  const auto quoted = [](char c) { return RE2::QuoteMeta(std::string(1, c)); };
  for (size_t at = 0; at < glob.size(); ++at) {
    const bool is_negated = glob.substr(at).starts_with("[!");
    const size_t first = at + (is_negated ? 2 : 1);
    const size_t close = glob[at] == '[' ? glob.find(']', first + 1) : std::string_view::npos;
    if (close != std::string_view::npos) {
      pattern += is_negated ? "[^" : "[";
      for (at = first; at < close; ++at) pattern += glob[at] == '-' ? "-" : quoted(glob[at]);
      pattern += ']';
    } else {
      pattern += glob[at] == '*' ? ".*" : glob[at] == '?' ? "." : quoted(glob[at]);
    }
  }
  return std::make_shared<const RE2>(pattern, RE2::Quiet);
}

[[noreturn]] void RefuseEntry(std::string_view entry, std::string_view member, std::string_view problem) {
  Fail(ErrorKind::kUsage, "stream map {}, {}: {}", entry, member, problem);
}

std::string TextOfRule(std::string_view entry, std::string_view member, const Json& value) {
  if (!value.is_string()) {
    RefuseEntry(entry, member, std::format("it must be a string or null, not {}", Excerpt(Dump(value))));
  }
  return value.get<std::string>();
}

Expression CompileRule(std::string_view entry, std::string_view member, const std::string& text) {
  try {
    return Expression(text);
  } catch (const BadValue& problem) {
    RefuseEntry(entry, member, std::format("cannot use `{}`: {}", text, problem.what()));
  }
}

Names KeyOfEntry(std::string_view entry, const Json& list) {
  if (list.is_null()) return {};
  if (!list.is_array() || !std::ranges::all_of(list, &Json::is_string)) {
    RefuseEntry(entry, "__key_properties__",
                std::format("it must be a list of names or null, not {}", Excerpt(Dump(list))));
  }
  return list.get<Names>();
}

PropertyRule CompileProperty(std::string_view entry, const std::string& property, const std::string& text) {
  return {property, text, CompileRule(entry, "property " + property, text)};
}

// Such an alias is itself even where it spells a module, a function or a keyword.
bool IsPlainAlias(std::string_view alias) {
  static const RE2 plain(R"([\pL_][\pL\d_.-]*)");
  return RE2::FullMatch(alias, plain) && !alias.starts_with("__stream_name__");
}

}  // namespace

bool PropertyRule::MayRead(std::string_view name) const { return expression->MayRead(name, property); }

bool PropertyRule::IsCopyOf(const std::string& column) const {
  static const RE2 name(R"([\pL_][\pL\d_]*)");
  static const RE2 subscript(R"re((?:_|record)\[(?:'([^'\\]*)'|"([^"\\]*)")\])re");
  if (!expression) return false;
  if (text == "self") return property == column;
  std::string in_single_quotes;
  std::string in_double_quotes;
  if (RE2::FullMatch(text, subscript, &in_single_quotes, &in_double_quotes))
    return in_single_quotes + in_double_quotes == column;
  return text == column && column != "record" && column != "_" && RE2::FullMatch(column, name) &&
         expression->MayRead(column);
}

BadValue PropertyRule::Explain(const std::exception& problem) const {
  return BadValue(std::format("the stream map's {} `{}` failed: {}", property.empty() ? "filter" : "expression", text,
                              problem.what()),
                  property);
}

BadValue PropertyRule::ExplainUnchanged(const std::string& input) const {
  if (property.empty()) {
    return BadValue(
        std::format("the stream map's filter `{}` needs this value, which the source left out as unchanged. "
                    "Have the source send whole rows",
                    text),
        input);
  }
  return Explain(
      BadValue(std::format("it needs {}, which the source left out as unchanged, beside values that may have changed. "
                           "Have the source send whole rows",
                           input)));
}

const PropertyRule* StreamRule::Find(std::string_view property) const {
  const auto found = std::ranges::find(properties, property, &PropertyRule::property);
  return found == properties.end() ? nullptr : &*found;
}

Names MapTarget::KeyAmong(const Names& properties, const Names& source_key) const {
  Names key = rule->key.value_or(source_key);
  for (const std::string& part : key) {
    const bool is_mapped_away = rule->Find(part) != nullptr || !rule->keeps_others;
    if (std::ranges::contains(properties, part) || !(rule->key || is_mapped_away)) continue;
    Fail(ErrorKind::kUsage,
         "stream {}: its map leaves no property {}, which is part of the key. Give it one, as \"{}\": \"{}\" does, or "
         "name another key in __key_properties__",
         name, part, part, part);
  }
  return key;
}

void MapTarget::WarnOfFilteringUnchanged() const {
  Warn(
      "stream {} has a filter, and values that are left out as unchanged. A row that the filter once dropped can "
      "come back with those missing or old. Have the source send whole rows",
      source);
}

void MapRules::Entry::Read(const Json& map) {
  const auto read = std::make_shared<StreamRule>();
  is_additional = map.contains("__source__");
  for (const auto& [member, value] : map.items()) {
    if (member == "__source__") {
      if (!value.is_string()) RefuseEntry(name, member, "it must be a stream's name, or a glob");
      pattern = value.get<std::string>();
    } else if (member == "__alias__" && !is_additional) {
      if (MeansNull(value)) continue;
      alias = TextOfRule(name, member, value);
      if (!IsPlainAlias(alias)) alias_expression.emplace(CompileRule(name, member, alias));
    } else if (member == "__key_properties__") {
      read->key = KeyOfEntry(name, value);
    } else if (member == "__else__") {
      if (!MeansNull(value)) RefuseEntry(name, member, "it can only be null, which drops the other properties");
      read->keeps_others = false;
    } else if (MeansNull(value)) {
      if (member != "__filter__") read->properties.push_back({.property = member});
    } else {
      const std::string text = TextOfRule(name, member, value);
      if (member == "__filter__") {
        read->filter.emplace("", text, CompileRule(name, member, text));
      } else {
        read->properties.push_back(CompileProperty(name, member, text));
      }
    }
  }
  rule = read;
}

std::string MapRules::Entry::NameFor(const std::string& stream) const {
  std::string result = alias.empty() ? name : alias;
  if (alias_expression) {
    Evaluator evaluator;
    JsonTokens tokens;
    try {
      evaluator.AppendResult(*alias_expression, {.stream_name = stream, .original_stream_name = stream}, {}, tokens);
      if (tokens.front().kind != JsonKind::kString || tokens.front().text.empty()) {
        throw BadValue(std::format("it gives {}, which is not a name", Excerpt(JsonText(tokens.front()))));
      }
      result = tokens.front().text;
    } catch (const MissingName&) {
      result = alias;
    } catch (const BadValue& problem) {
      RefuseEntry(name, "__alias__", std::format("`{}` failed for stream {}: {}", alias, stream, problem.what()));
    }
  }
  return result == pattern ? stream : result;
}

MapRules::MapRules(const TransformOptions& options) : unmatched_rule_(std::make_shared<StreamRule>()) {
  if (!options.stream_maps.is_object() || !options.stream_map_config.is_object()) {
    Fail(ErrorKind::kUsage, "stream_maps and stream_map_config must be JSON objects");
  }
  config_ = std::make_shared<JsonDocument>(Dump(options.stream_map_config));
  for (const auto& [name, map] : options.stream_maps.items()) {
    if (name == "__else__" && MeansNull(map)) {
      unmatched_rule_ = nullptr;
      continue;
    }
    if (name.starts_with("__")) {
      Fail(ErrorKind::kUsage,
           "stream map {}: the only option beside the streams is \"__else__\": null. Others go in a stream's own map",
           name);
    }
    if (!MeansNull(map) && !map.is_object()) {
      Fail(ErrorKind::kUsage, "stream map {}: it must be an object, or null to drop the stream, not {}", name,
           Excerpt(Dump(map)));
    }
    Entry& entry = entries_.emplace_back();
    entry.name = entry.pattern = name;
    if (map.is_object()) entry.Read(map);
    entry.glob = CompileGlob(entry.pattern);
  }
}

std::vector<MapTarget> MapRules::TargetsOf(const std::string& stream) const {
  std::vector<MapTarget> targets = {{stream, stream, unmatched_rule_, config_}};
  for (const Entry& entry : entries_) {
    if (stream != entry.pattern && !(entry.glob->ok() && RE2::FullMatch(stream, *entry.glob))) continue;
    entry.has_matched = true;
    MapTarget& target = entry.is_additional ? targets.emplace_back() : targets.front();
    target = MapTarget{entry.NameFor(stream), stream, entry.rule, config_};
  }
  if (!targets.front().rule) targets.erase(targets.begin());
  return targets;
}

bool MapRules::HasEntryNamed(std::string_view stream) const {
  return std::ranges::contains(entries_, stream, &Entry::pattern);
}

Names MapRules::Unmatched() const {
  Names patterns;
  for (const Entry& entry : entries_) {
    if (!entry.has_matched) patterns.push_back(entry.pattern);
  }
  return patterns;
}

void MapRules::WarnOfUnmatched() const {
  for (const std::string& pattern : Unmatched()) Warn("the stream map for {} matched no stream of this run", pattern);
}

}  // namespace lakeload
