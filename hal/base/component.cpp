#include "hal/base/component.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "hal/base/object_aliases.h"

namespace qedsim {

Component::Component(Component* parent, std::string label)
    : parent_(parent), label_(std::move(label)) {
  if (parent_ == nullptr) return;
  parent_->parts_.push_back(this);
  if (parent_->log_sink_ != nullptr) log_to(*parent_->log_sink_);
}

Component::~Component() {
  if (parent_ != nullptr) std::erase(parent_->parts_, this);
  for (Component* part : parts_) part->parent_ = nullptr;
}

Time Component::local_time() const { return parent_ != nullptr ? parent_->local_time() : Time{}; }

std::string Component::path() const {
  return parent_ != nullptr ? parent_->path() + "." + label_ : label_;
}

void Component::log_to(LogSink& sink) {
  log_sink_ = &sink;
  own_level_ = sink.level_of(path());
  lowest_level_ = std::min(own_level_, sink.lowest_object_level());
  for (Component* part : parts_) part->log_to(sink);
}

void Component::write_log(LogLevel level, std::optional<ObjectId> object, fmt::string_view format,
                          fmt::format_args args) const {
  if (!object) {
    if (level >= own_level_)
      log_sink_->write(local_time(), level, path(), fmt::vformat(format, args));
    return;
  }
  std::string scope = fmt::format("{}.{}#{}", (parent_ != nullptr ? parent_ : this)->path(),
                                  name_of(object->kind), object->index);
  if (level < own_level_ && level < log_sink_->level_of(scope)) return;
  std::string message = label_ + ": " + fmt::vformat(format, args);
  if (const auto* aliases = dynamic_cast<const ObjectAliases*>(parent_)) {
    if (const std::string alias = aliases->alias_of(*object); !alias.empty()) {
      message += " (" + alias + ")";
    }
  }
  log_sink_->write(local_time(), level, std::move(scope), std::move(message));
}

class Signal::Declarations {
 public:
  static Declarations& all() {
    static Declarations declarations;
    return declarations;
  }

  const Declaration& operator[](u32 number) const { return by_number_[number]; }

  /// Texts are compared by address. That is quick, and at worst stores a declaration twice.
  u32 number_of(const Declaration& wanted) {
    const auto is_same = [](std::string_view one, std::string_view other) {
      return one.data() == other.data() && one.size() == other.size();
    };
    for (auto [at, end] = by_name_.equal_range(wanted.name.data()); at != end; ++at) {
      const Declaration& known = by_number_[at->second];
      if (is_same(known.name, wanted.name) && is_same(known.description, wanted.description) &&
          known.width == wanted.width && known.value_names == wanted.value_names) {
        return at->second;
      }
    }
    by_number_.push_back(wanted);
    return by_name_.emplace(wanted.name.data(), by_number_.size() - 1)->second;
  }

 private:
  std::deque<Declaration> by_number_;
  std::unordered_multimap<const void*, u32> by_name_;
};

Signal::Signal(Component* owner, std::string_view name, std::string_view description,
               unsigned width, ValueNames value_names)
    : owner_(owner),
      declaration_(Declarations::all().number_of({name, description, width, value_names})) {
  owner->signals_.push_back(this);
}

const Signal::Declaration& Signal::declaration() const { return Declarations::all()[declaration_]; }

std::span<const std::string> Signal::value_names() const {
  const ValueNames names = declaration().value_names;
  return names != nullptr ? names() : std::span<const std::string>();
}

void Signal::trace_to(TraceSink& sink, u32 id) {
  owner_->traces_.push_back({&sink, id});
  trace_ = static_cast<u32>(owner_->traces_.size());
}

void Signal::record(u64 level) const {
  const auto [sink, id] = owner_->traces_[trace_ - 1];
  if (level != level_) sink->change(id, owner_->local_time(), level);
}

void Signal::record_addition(u64 amount) const {
  const auto [sink, id] = owner_->traces_[trace_ - 1];
  sink->add(id, owner_->local_time(), amount);
}

Counter::Counter(Component* owner, std::string_view name, std::string_view description)
    : Signal(owner, name, description, 64) {
  owner->counters_.push_back(this);
}

}  // namespace qedsim
