// Papirus for C++11 and later: a scope guard for regions, and an event set that owns its counters.
// Link with -lpapi. Nothing here needs PAPI_library_init, or is disturbed by PAPI_shutdown.

#ifndef PAPIRUS_HPP
#define PAPIRUS_HPP

#include <strings.h>

#include <cstddef>
#include <cstdio>
#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "papirus.h"

// A guard with no name would end its region at once. Compilers that can warn of that are asked to.
#if __cplusplus >= 201703L
#if __has_cpp_attribute(nodiscard) >= 201907L
#define PAPIRUS_NEEDS_A_NAME [[nodiscard]]
#endif
#endif
#ifndef PAPIRUS_NEEDS_A_NAME
#define PAPIRUS_NEEDS_A_NAME
#endif

namespace papirus {

/// What everything here throws. `what()` gives the cause and the cure.
class error : public std::runtime_error {
  public:
    error(int code, const std::string &text) : std::runtime_error(text), code_(code) {}

    /// One of PAPI's return codes, such as `PAPI_ENOEVNT`.
    int code() const noexcept { return code_; }

  private:
    int code_;
};

namespace detail {

[[noreturn]] inline void fail(int code) { throw error(code, papirus_last_error()); }

inline int check(int result) {
    if (result < 0) fail(result);
    return result;
}

/// Owns the handle of a set.
class handle {
  public:
    handle(const std::string &names, int flags) { check(papirus_create_set(names.c_str(), flags, &set_)); }
    handle(handle &&other) noexcept { std::swap(set_, other.set_); }
    handle &operator=(handle other) noexcept {
        std::swap(set_, other.set_);
        return *this;
    }
    ~handle() {
        int state = 0;
        if (set_ == PAPI_NULL || PAPI_state(set_, &state) != PAPI_OK) return;
        if (state & PAPI_RUNNING) PAPI_stop(set_, nullptr);
        PAPI_cleanup_eventset(set_);
        PAPI_destroy_eventset(&set_);
    }

    int get() const {
        if (set_ == PAPI_NULL) moved();
        return set_;
    }

  private:
    [[noreturn]] static void moved() {
        throw error(PAPI_ENOEVST, "this event set has been moved; use the one that it was moved to");
    }

    int set_ = PAPI_NULL;
};

}  // namespace detail

/// A named region that lasts until the end of its scope, which must be on the thread that began it.
/// It counts what `PAPI_EVENTS` names, and is in the report that the process writes.
class region {
  public:
    PAPIRUS_NEEDS_A_NAME explicit region(std::string name) : name_(std::move(name)) {
        detail::check(PAPI_hl_region_begin(name_.c_str()));
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

    /// If the region cannot be ended, the report says why.
    ~region() {
        if (is_open_) PAPI_hl_region_end(name_.c_str());
    }

    /// Ends the region before its scope does. A second call does nothing.
    void end() {
        if (!is_open_) return;
        is_open_ = false;
        detail::check(PAPI_hl_region_end(name_.c_str()));
    }

  private:
    std::string name_;
    bool is_open_ = true;
};

/// The value of one event or metric, as its set last read it. A copy keeps that value.
class reading {
  public:
    /// The name that the set was given, or the metric's own if that was a group's.
    const std::string &name() const noexcept { return name_; }

    /// The unit, such as `ns` or `GB/s`; empty for a plain count.
    const std::string &unit() const noexcept { return unit_; }

    /// Whether there is a value. This makes no test for NaN, which -ffast-math would remove.
    bool has_value() const noexcept { return is_read_ && coverage_ > 0; }

    /// The value. It throws if there is none. Counts are exact up to 2^53.
    double value() const {
        if (!has_value()) missing();
        return value_;
    }

    /// The value, or `otherwise` if there is none.
    double value_or(double otherwise) const noexcept { return has_value() ? value_ : otherwise; }

    /// The part of the time in which it was counted: 1 for all of it, less for a value that was scaled
    /// up from its turns on the counters, and 0 if there is no value.
    double coverage() const noexcept { return is_read_ ? coverage_ : 0; }

    /// `PAPIRUS_EXACT`, `PAPIRUS_SPECULATIVE`, `PAPIRUS_APPROXIMATE` or `PAPIRUS_ESTIMATE`, from the best
    /// to the worst. A value that was scaled up is approximate at best.
    int accuracy() const noexcept {
        const bool is_scaled = has_value() && coverage_ < 1;
        return is_scaled && accuracy_ < PAPIRUS_APPROXIMATE ? PAPIRUS_APPROXIMATE : accuracy_;
    }

    /// Writes the value with its unit and with any reason to doubt it, or `n/a`.
    friend std::ostream &operator<<(std::ostream &out, const reading &one) { return out << one.text(); }

  private:
    friend class event_set;

    [[noreturn]] void missing() const {
        if (!is_read_) throw error(PAPI_ENOTRUN, name_ + " has no value yet; read or stop its set first");
        throw error(PAPI_ECLOST, name_ + " has no value: it had no turn on the counters, its formula divides by "
                                         "zero, or no library has published it. Measure more work or fewer "
                                         "events, or ask has_value() first");
    }

    std::string text() const {
        if (!has_value()) return "n/a";
        // Six digits would do for a ratio, but a count needs them all.
        char number[40];
        std::snprintf(number, sizeof number, value_ >= 1e6 && value_ < 1e19 ? "%.0f" : "%g", value_);
        std::string all = number;
        if (!unit_.empty()) all += " " + unit_;
        if (accuracy_ == PAPIRUS_ESTIMATE) all += " (estimate)";
        if (coverage_ < 1) all += " (counted " + std::to_string(static_cast<int>(coverage_ * 100)) + "% of the time)";
        return all;
    }

    std::string name_{}, unit_{};
    double value_ = 0, coverage_ = 0;
    int accuracy_ = PAPIRUS_EXACT;
    bool is_read_ = false;
};

/// Events and metrics that are counted together, for the thread that starts them and in user mode.
/// It can be moved, also while it counts, but not copied. One thread may use it at a time.
class event_set {
  public:
    /// Takes events, metrics and groups of metrics, as in `"page-faults, ipc, memory"`. Events that do not
    /// fit the counters take turns. `flags` is 0, or any of `PAPIRUS_MULTIPLEX` and `PAPIRUS_WHOLE_PROCESS`.
    explicit event_set(const std::string &names, int flags = 0) : handle_(names, flags) {
        readings_.resize(static_cast<std::size_t>(detail::check(PAPI_num_events(handle_.get()))));
        numbers_.resize(2 * size());
        int position = 0;
        for (reading &one : readings_) {
            char name[PAPI_HUGE_STR_LEN], unit[PAPI_HUGE_STR_LEN];
            one.accuracy_ = detail::check(papirus_describe_value(handle_.get(), position++, name, unit));
            one.name_ = name;
            one.unit_ = unit;
        }
    }
    explicit event_set(const std::vector<std::string> &names, int flags = 0) : event_set(join(names), flags) {}
    event_set(std::initializer_list<std::string> names, int flags = 0) : event_set(join(names), flags) {}

    event_set(event_set &&) = default;
    event_set &operator=(event_set other) noexcept {
        std::swap(handle_, other.handle_);
        std::swap(readings_, other.readings_);
        std::swap(numbers_, other.numbers_);
        std::swap(has_started_, other.has_started_);
        return *this;
    }
    ~event_set() = default;

    /// Zeroes the counts and starts counting. The values of any earlier run are gone.
    void start() {
        forget();
        detail::check(PAPI_start(handle_.get()));
        has_started_ = true;
    }

    /// Takes the values since the start or the last reset. It allocates nothing.
    void read() {
        const int set = handle_.get();
        if (!has_started_) not_started();
        double *value = numbers_.data(), *coverage = value + size();
        check_values(papirus_read_values(set, value, coverage));
        for (reading &one : readings_) {
            one.value_ = *value++;
            one.coverage_ = *coverage++;
            one.is_read_ = true;
        }
    }

    /// Stops counting, and takes the values. The set is stopped even if this throws.
    void stop() {
        const int result = PAPI_stop(handle_.get(), nullptr);
        // A second stop is a mistake, but no reason to lose the values of the first.
        if (result == PAPI_ENOTRUN) detail::fail(result);
        check_values(result);
        read();
    }

    /// Zeroes the counts, and goes on counting. The values that were last taken stay.
    void reset() { detail::check(PAPI_reset(handle_.get())); }

    /// The reading with this name, in any letter case.
    const reading &operator[](const char *name) const {
        for (const reading &one : readings_)
            if (name && strcasecmp(one.name_.c_str(), name) == 0) return one;
        unknown(name ? name : "");
    }
    const reading &operator[](const std::string &name) const { return (*this)[name.c_str()]; }

    /// The readings, in the order of their names, with each group spelt out.
    std::vector<reading>::const_iterator begin() const noexcept { return readings_.begin(); }
    std::vector<reading>::const_iterator end() const noexcept { return readings_.end(); }
    std::size_t size() const noexcept { return readings_.size(); }

    /// The reading at a position in that order, which is quicker to find than one by name.
    const reading &at(std::size_t position) const {
        if (position >= size()) unknown("#" + std::to_string(position));
        return readings_[position];
    }

  private:
    static std::string join(const std::vector<std::string> &names) {
        std::string list;
        for (const std::string &name : names) list += name + ",";
        return list;
    }

    void forget() noexcept {
        for (reading &one : readings_) one.is_read_ = false;
    }

    /// After a failure, the values of an earlier read must not pass for new ones.
    void check_values(int result) {
        if (result >= 0) return;
        forget();
        detail::fail(result);
    }

    [[noreturn]] static void not_started() {
        throw error(PAPI_ENOTRUN, "the event set has counted nothing yet; start it first");
    }

    [[noreturn]] void unknown(const std::string &name) const {
        handle_.get();
        std::string text = "the event set has no value \"" + name + "\"; it has ";
        for (const reading &one : readings_) text += (&one == readings_.data() ? "" : ", ") + one.name_;
        throw error(PAPI_ENOEVNT, text);
    }

    detail::handle handle_;
    std::vector<reading> readings_{};
    /// Where the library writes the values, and then their coverage.
    std::vector<double> numbers_{};
    bool has_started_ = false;
};

}  // namespace papirus

#undef PAPIRUS_NEEDS_A_NAME

#endif
