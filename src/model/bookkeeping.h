#pragma once

#include <optional>
#include <string>

#include "model/manifest.h"
#include "model/source.h"

namespace lakeload {

// The part of planning that concerns deletes and history. `table` starts the messages of what is thrown.

// What is asked for, with the table's memory filling the gaps.
ChangeOptions ChooseChangeOptions(const TableOptions& asked, const ChangeOptions& before, const StreamHeader& stream,
                                  const std::string& table);

// The columns that a table with these settings needs, as the user spells them.
MetaColumns ChooseMetaColumns(const TableMemory& settings, const std::string& table);

// The type of a new bookkeeping column. `first_order` is the type of the first --order-by column, or null.
TypePtr MetaType(std::string MetaColumns::* role, const TypePtr& first_order);
// Throws unless a column that the table has can take the role.
void CheckMetaField(const arrow::Field& field, std::string MetaColumns::* role, const TypePtr& first_order,
                    const std::string& table);

// The column that --deleted-when names, and the value if it gives one.
std::pair<std::string, std::optional<std::string>> ParseDeletedWhen(const std::string& text);

}  // namespace lakeload
