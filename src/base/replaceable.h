#pragma once

// Marks the definitions through which time, chance and threads come in. tests/simulation links its own in their place.
#define LAKELOAD_REPLACEABLE [[gnu::weak]]
