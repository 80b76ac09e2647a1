! Assertions, and the work in work.c.
module support
  use, intrinsic :: iso_c_binding
  use papi
  implicit none

  integer :: check

  interface
    subroutine touch(pages) bind(c)
      import
      integer(c_int), value :: pages
    end subroutine
    subroutine compute() bind(c)
    end subroutine
  end interface

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    character(400) :: why
    if (holds) return
    call papirusf_last_error(why)
    print '(2a, i0, 2a)', what, ' is wrong; check is ', check, '; the last error was: ', trim(why)
    error stop
  end subroutine

  subroutine ok(what)
    character(*), intent(in) :: what
    call expect(check == PAPI_OK, what)
  end subroutine

  integer function thread_seven()
    thread_seven = 7
  end function

end module
