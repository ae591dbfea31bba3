#include "source/capture/bookmark.h"

#include "base/error.h"

namespace lakeload::capture {
namespace {

constexpr int kBookmarkFormat = 1;

}  // namespace

std::string Bookmark::Format() const {
  return Dump({{"format", kBookmarkFormat},
               {"capture", CaptureName(capture)},
               {"address", address},
               {"selection", selection},
               {"maps", maps},
               {"reset", is_reset},
               {"floor", floor},
               {"digests", has_digests},
               {"detail", detail}});
}

Bookmark Bookmark::Parse(const std::string& text) {
  try {
    const Json json = Json::parse(text);
    if (json.at("format") != kBookmarkFormat)
      Fail(ErrorKind::kRefused, "a checkpoint was written by a newer lakeload. Upgrade this one");
    return {.capture = EnumNamed<Capture>(kCaptureNames, json.at("capture").get<std::string>()).value(),
            .address = json.at("address").get<std::string>(),
            .selection = json.at("selection").get<std::string>(),
            .maps = MemberOr<std::string>(json, "maps", ""),
            .is_reset = json.at("reset").get<bool>(),
            .floor = json.at("floor").get<uint64_t>(),
            .has_digests = json.at("digests").get<bool>(),
            .detail = json.at("detail")};
  } catch (const Json::exception& error) {
    Fail(ErrorKind::kCorrupt, "a checkpoint cannot be read ({}). Restore the ledger from a backup", error.what());
  }
}

bool IsSameBookmark(const std::optional<std::string>& checkpoint, const std::optional<Bookmark>& bookmark) {
  return checkpoint.transform(Bookmark::Parse).transform(&Bookmark::Format) == bookmark.transform(&Bookmark::Format);
}

}  // namespace lakeload::capture
