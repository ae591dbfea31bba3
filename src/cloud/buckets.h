#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "store/file_tree.h"
#include "store/store.h"

// S3, Azure Storage and Google Cloud Storage. Credentials and endpoints come from each cloud's usual settings, which
// are not looked at until a bucket is used.
namespace lakeload::cloud {

inline bool IsBucketUrl(std::string_view place) {
  return place.starts_with("s3://") || place.starts_with("abfss://") || place.starts_with("gs://");
}

// The URL with no slash at its end. Throws a usage error, which does not quote it, if it is malformed or holds a
// credential.
std::string PlainUrl(std::string_view url);

// The objects under `root`. With an empty root, paths are whole URLs.
std::shared_ptr<Store> OpenBucketStore(const std::string& root);

// Takes whole URLs.
FileTree& BucketFiles();

}  // namespace lakeload::cloud
