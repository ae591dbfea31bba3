#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "json/tokens.h"
#include "transform/flat_text.h"
#include "transform/member_tools.h"
#include "transform/schema_text.h"

namespace lakeload {

// A JSON Schema after flattening, and where each of its properties has gone.
class FlatSchema {
 public:
  // A property, at any depth. It is a column, an object that is replaced by its members, or both.
  struct Node {
    std::string name;  // The flat one.
    bool is_column = false;
    bool allows_null = false;
    NameIndex member_names;
    std::vector<Node> members;
  };

  // `schema` must have "properties". Throws a usage error, which names `stream`, if two would share a name.
  FlatSchema(const JsonToken& schema, Flattening flattening, std::string stream);

  const Flattening& flattening() const { return flattening_; }
  const std::string& text() const { return text_; }
  const Node& root() const { return root_; }
  bool HasColumn(std::string_view name) const { return paths_.contains(name); }

  // False if no record that could be loaded would be loaded differently.
  bool changes_records() const { return changes_records_; }

  // The column of a key property. Throws a usage error for one that is replaced by its members.
  std::string KeyColumn(const std::string& property) const;
  // The columns that a property becomes. None if the schema lacks it.
  Names ColumnsOf(std::string_view property) const;

 private:
  void AddMembers(const JsonToken& properties, Node& parent);
  void AddColumn(const JsonToken& schema, Node& node);
  const Node* TopNode(std::string_view property) const;

  Flattening flattening_;
  std::string stream_;
  Node root_;
  ObjectText columns_;
  std::map<std::string, std::string, std::less<>> paths_;  // By column, as "a.b".
  std::vector<std::string_view> path_;                     // Of the property in hand.
  bool has_open_object_ = false;
  bool changes_records_ = false;
  std::string text_;
};

// Flattens records by a schema, on one thread.
class RecordFlattener {
 public:
  explicit RecordFlattener(const FlatSchema& schema) : schema_(schema) {}

  // Voids the text of the last record. Where one `is_partial`, the columns of a null object are given as nulls.
  void StartRecord(bool is_partial);
  // Appends the scalars that a member of the record becomes.
  void Add(const JsonToken& member, JsonTokens& out) { AddMember(member, schema_.root(), next_, out); }

 private:
  void AddMember(const JsonToken& member, const FlatSchema::Node& parent, size_t& next, JsonTokens& out);
  void AddUndeclared(const JsonToken& member, JsonTokens& out);
  void AddValue(const JsonToken& value, std::string_view name, JsonTokens& out);
  static void AddNulls(const FlatSchema::Node& node, JsonTokens& out);

  const FlatSchema& schema_;
  bool is_partial_ = false;
  size_t next_ = 0;
  std::vector<std::string_view> path_;
  TextPool texts_;
};

}  // namespace lakeload
