#pragma once

#include <vector>

#include "model/destination.h"
#include "pipeline/pipeline.h"
#include "source/capture/job.h"

namespace lakeload {

// Tries what loading the pipeline takes, at its sources and then at its destination. Leaves both as it found them.
std::vector<Finding> CheckPipeline(const Pipeline& pipeline, Destination& destination);

// What keeps the one table of a log's job from joining a slot. Empty if nothing is seen to, or if it has joined.
Names ObstaclesToJoining(const capture::Job& job, capture::Database& database, Destination& destination);

}  // namespace lakeload
