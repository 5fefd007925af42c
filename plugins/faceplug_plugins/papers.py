"""The two papers that many components cite."""

HEUSCH = (
    "G. Heusch, Y. Rodriguez and S. Marcel, Local Binary Patterns as an Image Preprocessing for "
    "Face Authentication, IDIAP-RR 05-76, 2005."
)
PLICHOSKI = (
    "G. F. Plichoski, C. Chidambaram and R. S. Parpinelli, A Photometric-based Illumination "
    "Compensation Approach for Face Recognition."
)
