#include "arrays/formats.hpp"
#include "tables/row_source.hpp"
#include "text/decimal_mark.hpp"
#include "text/records.hpp"

namespace psgd {
namespace {

class TextRows final : public RowSource {
 public:
  TextRows(Source source, TableHints hints) : source_(std::move(source)), hints_(std::move(hints)) {
    layout = sniff_table(source_, hints_);
    label = source_.label();
    is_sparse = layout.is_libsvm;
    // A number takes about six bytes, and a third of that in a compressed file.
    const auto bytes = LineReader(source_).file_size();
    likely_values = bytes ? static_cast<double>(*bytes) / 6
                          : static_cast<double>(std::filesystem::file_size(source_.path)) / 2;
  }

  RecordNumbers read(const ColumnChoice& choice, Collective& collective, RowSink& sink) override {
    std::vector<std::size_t> numbers;
    for (std::size_t k = 0; k < choice.features.size(); ++k) {
      if (!choice.is_category(k)) numbers.push_back(choice.features[k]);
    }
    if (!choice.target_is_label)
      numbers.insert(numbers.end(), choice.targets.begin(), choice.targets.end());
    choose_decimal_mark(source_, numbers, layout);
    const std::uint64_t bytes = LineReader(source_).file_size().value_or(0);
    if (collective.share.count > 1 &&
        bytes / block_bytes >= least_blocks * collective.share.count) {
      if (auto records = read_blocks(bytes, choice, collective, sink)) return *records;
      sink.clear();
    }
    return read_dealt(choice, collective, sink);
  }

 private:
  static constexpr std::uint64_t block_bytes = 1U << 16U;
  static constexpr std::uint64_t least_blocks = 64;

  void describe(const LineCounts& counts) {
    dialect = describe_dialect(source_, layout, counts);
    has_skipped_lines =
        counts.comments + counts.empty > 0 || layout.data.line > (layout.names.empty() ? 1 : 2);
  }

  /// Every worker finds all line ends, and parses only its own rows.
  RecordNumbers read_dealt(const ColumnChoice& choice, Collective& collective, RowSink& sink) {
    RecordReader records(source_, layout, hints_);
    if (!collective.share.is_server()) {
      RowParser parser(layout, hints_, choice, records.lines);
      for (std::size_t round = 0, own = collective.share.item(0);
           const auto record = records.next();) {
        if (records.counts.rows != own + 1) continue;
        sink.add(parser.parse(*record));
        own = collective.share.item(++round);
      }
    }
    LineCounts& counts = records.counts;
    for (std::uint64_t* count : {&counts.rows, &counts.comments, &counts.empty})
      *count = static_cast<std::uint64_t>(collective.max(static_cast<double>(*count)));
    describe(counts);
    return {counts.rows, collective.share, {}};
  }

  /// Every worker reads only its own blocks of bytes. After any fault the file is read again in
  /// order, which finds the line's number, and copes with a quoted cell of several lines.
  std::optional<RecordNumbers> read_blocks(std::uint64_t bytes, const ColumnChoice& choice,
                                           Collective& collective, RowSink& sink) {
    const std::size_t blocks = ceil_div(bytes - layout.data.offset, block_bytes);
    std::vector<double> counts(blocks + 1);  // the last counts faults
    RecordReader records(source_, layout, hints_);
    try {
      RowParser parser(layout, hints_, choice, records.lines);
      for (std::size_t round = 0; round < collective.share.size(blocks); ++round) {
        const std::size_t block = collective.share.item(round);
        const std::uint64_t begin = layout.data.offset + block * block_bytes;
        records.lines.seek({block == 0 ? begin : begin - 1});
        if (block != 0) records.lines.next();  // the end of a line of the block before
        for (; const auto record = records.next(begin + block_bytes); ++counts[block]) {
          sink.add(parser.parse(*record));
        }
      }
    } catch (const Error&) {
      counts.back() = 1;
    }
    collective.reduce(counts);
    if (counts.back() > 0) return std::nullopt;
    RecordNumbers numbers{.share = collective.share};
    for (std::size_t block = 0; block < blocks; ++block) {
      const std::uint64_t end = numbers.total + static_cast<std::uint64_t>(counts[block]);
      if (collective.share.owns(block)) numbers.runs.push_back({numbers.total, end});
      numbers.total = end;
    }
    const auto sum = [&](std::uint64_t own) {
      return static_cast<std::uint64_t>(collective.sum(static_cast<double>(own)));
    };
    describe({numbers.total, sum(records.counts.comments), sum(records.counts.empty)});
    return numbers;
  }

  Source source_;
  TableHints hints_;
};

}  // namespace

void RecordNumbers::for_each(const std::function<void(std::uint64_t)>& action) const {
  for (const Range& run : runs) {
    for (std::uint64_t record = run.begin; record < run.end; ++record) action(record);
  }
  for (std::size_t round = 0, size = runs.empty() ? share.size(total) : 0; round < size; ++round)
    action(share.item(round));
}

std::unique_ptr<RowSource> open_table(const Source& source, const TableHints& hints) {
  if (format_of(source) == Format::text) return std::make_unique<TextRows>(source, hints);
  return open_array_rows(open_cells(source), nullptr, hints);
}

}  // namespace psgd
