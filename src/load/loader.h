#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/progress.h"
#include "load/accountant.h"
#include "load/report.h"
#include "load/tracked_table.h"
#include "model/destination.h"
#include "model/options.h"
#include "model/source.h"

namespace lakeload {

// Runs sources into a destination by the load protocol: recover, stage, seal, apply, finish.
class Loader : public LoadRunner {
 public:
  using Reporter = std::function<void(const LoadReport&)>;

  // The references must outlive it. `report` is called as each load ends, well or badly, and one that has ended well
  // has been through the accountant. Without one, loads are audited but not judged.
  Loader(Destination& destination, const Options& options, Progress& progress, Reporter report,
         Accountant* accountant = nullptr);

  // Reads the source to its end. That is one load, except that a pipe with no load id commits along the way.
  // `load_id` may be empty. A failure is reported, and then thrown.
  void Load(Source& source, const std::string& load_id);

  void Load(Source& source) override { Load(source, options_.run.load_id); }
  Recollection Recall(const TableName& name, const std::string& source) override;
  std::string destination() const override { return destination_.Describe(); }

 private:
  class Run;

  TrackedTable& Track(const TableName& name);

  Destination& destination_;
  const Options& options_;
  Progress& progress_;
  Reporter report_;
  std::optional<Accountant> own_accountant_;
  Accountant& accountant_;
  std::map<std::string, std::unique_ptr<TrackedTable>> tables_;  // Kept open for the loads of a series.
};

}  // namespace lakeload
