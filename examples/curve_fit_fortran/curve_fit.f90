! Fits y = a exp(-b t) + c to the lines "t y" of a text file, through the C interface of
! psgd/plugin.h. The unknown is x = (a, b, c); equations count from 0.
module curve_fit
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int), parameter :: psgd_ok = 0, psgd_failed = 2

  type, bind(c) :: psgd_option
    type(c_ptr) :: name, text, path, numbers
    integer(c_int64_t) :: count
  end type

  type, bind(c) :: psgd_setup
    integer(c_int64_t) :: shard, shards
    type(c_ptr) :: options
    integer(c_int64_t) :: option_count
    type(c_ptr) :: message
  end type

  type, bind(c) :: psgd_sizes
    integer(c_int64_t) :: equations, unknowns, values, shape(3), no_adjoint
    real(c_double) :: eta, lower, upper
  end type

  type :: points
    real(c_double), allocatable :: times(:), readings(:)
  end type

  interface
    integer(c_size_t) function strlen(text) bind(c)
      import :: c_ptr, c_size_t
      type(c_ptr), value :: text
    end function
  end interface

contains

  function from_c(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(pointer, letters, [strlen(pointer)])
    text = transfer(letters, repeat(' ', size(letters)))
  end function

  integer(c_int) function failure(setup, reason)
    type(psgd_setup), intent(in) :: setup
    character(*), intent(in) :: reason
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(setup%message, letters, [len(reason) + 1])
    letters = transfer(reason//c_null_char, letters)
    failure = psgd_failed
  end function

  integer(c_int) function psgd_version() bind(c)
    psgd_version = 1
  end function

  integer(c_int) function psgd_open(setup, sizes, model) bind(c)
    type(psgd_setup), intent(in) :: setup
    type(psgd_sizes), intent(inout) :: sizes
    type(c_ptr), intent(out) :: model
    type(psgd_option), pointer :: options(:)
    type(points), pointer :: own
    real(c_double) :: t, y
    integer :: k, unit, status

    call c_f_pointer(setup%options, options, [setup%option_count])
    status = 1
    do k = 1, int(setup%option_count)
      if (from_c(options(k)%name) /= 'points') cycle
      open (newunit=unit, file=from_c(options(k)%path), status='old', action='read', iostat=status)
    end do
    allocate (own)
    allocate (own%times(0), own%readings(0))
    do while (status == 0)
      read (unit, *, iostat=status) t, y
      if (status /= 0) close (unit)
      if (status /= 0) exit
      own%times = [own%times, t]
      own%readings = [own%readings, y]
    end do
    model = c_loc(own)
    sizes%equations = size(own%times)
    sizes%unknowns = 3
    sizes%lower = 0
    psgd_open = psgd_ok
    if (.not. is_iostat_end(status)) psgd_open = failure(setup, 'cannot read problem.options.points')
  end function

  integer(c_int) function psgd_start(model, x) bind(c)
    type(c_ptr), value :: model
    real(c_double), intent(inout) :: x(3)
    x = [1, 1, 0]
    psgd_start = psgd_ok
  end function

  integer(c_int) function psgd_data(model, i, y) bind(c)
    type(c_ptr), value :: model
    integer(c_int64_t), value :: i
    real(c_double), intent(out) :: y
    type(points), pointer :: own
    call c_f_pointer(model, own)
    y = own%readings(i + 1)
    psgd_data = psgd_ok
  end function

  integer(c_int) function psgd_forward(model, i, x, out) bind(c)
    type(c_ptr), value :: model
    integer(c_int64_t), value :: i
    real(c_double), intent(in) :: x(3)
    real(c_double), intent(out) :: out
    type(points), pointer :: own
    call c_f_pointer(model, own)
    out = x(1)*exp(-x(2)*own%times(i + 1)) + x(3)
    psgd_forward = psgd_ok
  end function

  integer(c_int) function psgd_add_adjoint(model, i, x, w, out) bind(c)
    type(c_ptr), value :: model
    integer(c_int64_t), value :: i
    real(c_double), intent(in) :: x(3), w
    real(c_double), intent(inout) :: out(3)
    type(points), pointer :: own
    real(c_double) :: t
    call c_f_pointer(model, own)
    t = own%times(i + 1)
    out = out + w*[exp(-x(2)*t), -x(1)*t*exp(-x(2)*t), 1.0_c_double]
    psgd_add_adjoint = psgd_ok
  end function

  subroutine psgd_close(model) bind(c)
    type(c_ptr), value :: model
    type(points), pointer :: own
    call c_f_pointer(model, own)
    deallocate (own)
  end subroutine

end module
