#pragma once

#include "load/table_account.h"

namespace lakeload {

// Decides which of a table's expectations are judged on this occasion, and by what counts, and sets `standing` and
// `verdict`. `totals` are those of the job's earlier loads of the table, and gain this one's.
void Judge(TableAccount& account, const Occasion& occasion, Counts& totals);

// Stores the account's verdict, if it has one.
void StoreVerdict(const TableAccount& account);

}  // namespace lakeload
