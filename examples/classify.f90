! Classifies a digit from Fortran, into an array of the program's own.
!
!   gfortran classify.f90 $(pkg-config --libs beck) -o classify && ./classify MODEL IMAGE.npy
program classify
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  ! Every kind of handle is one 64-bit number, passed by value.
  type, bind(c) :: handle
    integer(c_int64_t) :: id
  end type

  interface
    type(handle) function beck_scope_open(options) bind(c)
      import
      type(c_ptr), value :: options
    end function
    type(handle) function beck_model_load(scope, path, options) bind(c)
      import
      type(handle), value :: scope
      character(c_char), intent(in) :: path(*)
      type(c_ptr), value :: options
    end function
    type(handle) function beck_tensor_load(scope, path) bind(c)
      import
      type(handle), value :: scope
      character(c_char), intent(in) :: path(*)
    end function
    type(handle) function beck_model_call(scope, model, input) bind(c)
      import
      type(handle), value :: scope, model, input
    end function
    subroutine beck_tensor_read(scope, tensor, element_type, elements, bytes) bind(c)
      import
      type(handle), value :: scope, tensor
      integer(c_int), value :: element_type
      real(c_float), intent(out) :: elements(*)
      integer(c_size_t), value :: bytes
    end subroutine
    type(c_ptr) function beck_error_message(scope) bind(c)
      import
      type(handle), value :: scope
    end function
    subroutine beck_scope_close(scope) bind(c)
      import
      type(handle), value :: scope
    end subroutine
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer(c_int), parameter :: beck_float32 = 1
  character(4096) :: model_path, image_path
  character(c_char), pointer :: message(:)
  type(handle) :: s, model, image
  real(c_float) :: chances(0:9)

  call get_command_argument(1, model_path)
  call get_command_argument(2, image_path)
  s = beck_scope_open(c_null_ptr)
  model = beck_model_load(s, trim(model_path) // c_null_char, c_null_ptr)
  image = beck_tensor_load(s, trim(image_path) // c_null_char)
  call beck_tensor_read(s, beck_model_call(s, model, image), beck_float32, chances, c_sizeof(chances))

  call c_f_pointer(beck_error_message(s), message, [strlen(beck_error_message(s))])
  if (size(message) > 0) then
    write (error_unit, '(*(a))') message
    stop 1
  end if
  print '(a, " is a ", i0)', trim(image_path), maxloc(chances, 1) - 1
  call beck_scope_close(s)
end program
