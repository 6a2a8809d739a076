#version 330 core
layout(location = 0) in vec3 position;
layout(location = NORMAL_LOC) in vec3 normal;

// The model, view and projection matrices. pyrender sets them by these names.
uniform mat4 M;
uniform mat4 V;
uniform mat4 P;

flat out float view_cosine;  // |normal . view direction|

void main()
{
    gl_Position = P * V * M * vec4(position, 1.0);
    view_cosine = abs((V * M * vec4(normal, 0.0)).z);
}
