#pragma once

#include <memory>

#include "jobs/link/follower.h"

namespace parallax::jobs::link {

// Follows all of the link's collections with one change stream. The arguments must outlive the
// result.
//
// 1. The stream is opened before any load, and stands still during one. So a load may be ahead of
//    it but never behind, and replaying the changes between the two ends at the source's state.
// 2. An update is applied by reading the document, with many others in one query. That keeps the
//    order of its fields, which a description of the update does not tell.
// 3. A collection's checkpoint has the token of its last change, so none is applied twice when the
//    stream goes on from the Bookmark.
// 4. A drop, a rename or a lost token means a new load, which removes whatever it does not find.
[[nodiscard]] Result<std::unique_ptr<Follower>> FollowMongo(const Services& services,
                                                            const Settings& settings);

}  // namespace parallax::jobs::link
