// Software-defined events for C++11 and later. sde_lib.h says what each call does.
#ifndef PAPI_SDE_LIB_HPP
#define PAPI_SDE_LIB_HPP

#include <exception>
#include <type_traits>

#include "sde_lib.h"

namespace papi_sde {

namespace detail {

// The PAPI_SDE_ number of a variable's type, or -1, which libsde refuses.
template <typename T> constexpr int type_number() {
    return std::is_same<T, double>::value                                ? PAPI_SDE_double
           : std::is_same<T, float>::value                               ? PAPI_SDE_float
           : std::is_integral<T>::value && sizeof(T) == sizeof(long long) ? PAPI_SDE_long_long
           : std::is_integral<T>::value && sizeof(T) == sizeof(int)       ? PAPI_SDE_int
                                                                          : -1;
}

inline void require(int code) {
    if (code != SDE_OK) throw std::exception();
}

template <typename Made, typename... Arguments> Made *make_or_null(Arguments... arguments) {
    try {
        return new Made(arguments...);
    } catch (const std::exception &) {
        return nullptr;
    }
}

} // namespace detail

// One library's events. They stay published when this object or those that it made are destroyed.
class PapiSde {
  public:
    class CreatedCounter {
      public:
        CreatedCounter(papi_handle_t library, const char *name, int mode) {
            detail::require(papi_sde_create_counter(library, name, mode, &handle_));
        }
        template <typename T> int increment(const T &by) {
            return papi_sde_inc_counter(handle_, static_cast<long long>(by));
        }
        int reset() { return papi_sde_reset_counter(handle_); }

      private:
        void *handle_ = nullptr;
    };

    class Recorder {
      public:
        Recorder(papi_handle_t library, const char *name, size_t size, int (*compare)(const void *, const void *)) {
            detail::require(papi_sde_create_recorder(library, name, size, compare, &handle_));
        }
        template <typename T> int record(const T &value) { return papi_sde_record(handle_, sizeof value, &value); }
        int reset() { return papi_sde_reset_recorder(handle_); }

      private:
        void *handle_ = nullptr;
    };

    class CountingSet {
      public:
        CountingSet(papi_handle_t library, const char *name) {
            detail::require(papi_sde_create_counting_set(library, name, &handle_));
        }
        template <typename T> int insert(size_t key_size, const T &element, uint32_t type_id) {
            return papi_sde_counting_set_insert(handle_, sizeof element, key_size, &element, type_id);
        }
        template <typename T> int insert(const T &element, uint32_t type_id) {
            return insert(sizeof element, element, type_id);
        }
        template <typename T> int remove(size_t key_size, const T &element, uint32_t type_id) {
            return papi_sde_counting_set_remove(handle_, key_size, &element, type_id);
        }

      private:
        void *handle_ = nullptr;
    };

    PapiSde(const char *library_name) : library_(papi_sde_init(library_name)) {}

    // The variable is a float, a double, or an integer of 32 or 64 bits.
    template <typename T> int register_counter(const char *name, int mode, T &variable) {
        typedef typename std::remove_cv<T>::type Plain;
        return papi_sde_register_counter(library_, name, mode, detail::type_number<Plain>(),
                                         const_cast<Plain *>(&variable));
    }

    // The callback must return an integer of 64 bits.
    template <typename T, typename Argument>
    int register_counter_cb(const char *name, int mode, T (*callback)(Argument *), Argument &argument) {
        if (detail::type_number<T>() != PAPI_SDE_long_long) return SDE_EINVAL;
        const auto untyped = reinterpret_cast<papi_sde_fptr_t>(reinterpret_cast<void (*)()>(callback));
        return papi_sde_register_counter_cb(library_, name, mode, PAPI_SDE_long_long, untyped, &argument);
    }

    int unregister_counter(const char *name) { return papi_sde_unregister_counter(library_, name); }

    int describe_counter(const char *name, const char *description) {
        return papi_sde_describe_counter(library_, name, description);
    }

    int add_counter_to_group(const char *name, const char *group, uint32_t how) {
        return papi_sde_add_counter_to_group(library_, name, group, how);
    }

    // These three give an object for the caller to delete, or nullptr on a failure.
    CreatedCounter *create_counter(const char *name, int mode) {
        return detail::make_or_null<CreatedCounter>(library_, name, mode);
    }

    Recorder *create_recorder(const char *name, size_t size, int (*compare)(const void *, const void *)) {
        return detail::make_or_null<Recorder>(library_, name, size, compare);
    }

    CountingSet *create_counting_set(const char *name) { return detail::make_or_null<CountingSet>(library_, name); }

  private:
    papi_handle_t library_;
};

template <typename T> PapiSde::CreatedCounter &operator+=(PapiSde::CreatedCounter &counter, const T by) {
    counter.increment(by);
    return counter;
}

inline PapiSde::CreatedCounter &operator++(PapiSde::CreatedCounter &counter) { return counter += 1; }
inline PapiSde::CreatedCounter &operator--(PapiSde::CreatedCounter &counter) { return counter += -1; }

} // namespace papi_sde

#endif
