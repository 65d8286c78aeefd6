#pragma once

#include "text/byte_stream.hpp"

namespace psgd {

/// The text of `stream` as UTF-8. `encoding` is one of iconv's names.
std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream,
                                    const std::string& encoding);

}  // namespace psgd
